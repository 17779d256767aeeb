---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: executorpools.porpoise.dev
spec:
  group: porpoise.dev
  names:
    categories:
    - porpoise
    kind: ExecutorPool
    listKind: ExecutorPoolList
    plural: executorpools
    shortNames:
    - pool
    - ppool
    singular: executorpool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.workers
      name: Workers
      type: integer
    - jsonPath: .spec.slots
      name: Slots
      type: integer
    - jsonPath: .status.running
      name: Running
      type: integer
    - jsonPath: .status.queued
      name: Queued
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An ExecutorPool is a set of workers with a limit on the attempts
          that run at once.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: spec sizes the pool.
            properties:
              catchUpPercent:
                default: 25
                description: catchUpPercent is the share of slots that late runs of
                  schedules may hold, at least one slot.
                format: int32
                maximum: 100
                minimum: 1
                type: integer
              drainTimeout:
                default: 24h
                description: drainTimeout is how long a worker that is no longer needed
                  may go on with the attempts it has.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at most 87600h in the units ms, s,
                    m and h, such as 90s or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    <= duration('87600h')
              lostAfter:
                default: 5m
                description: |-
                  lostAfter is how long a worker may stay silent before its attempts fail with WorkerLost. It counts
                  only while a manager is leading.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be at least 10s
                  rule: duration(self) >= duration('10s')
                - message: must be a duration of at most 87600h in the units ms, s,
                    m and h, such as 90s or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    <= duration('87600h')
              minWorkers:
                default: 1
                description: minWorkers is the number of workers kept while the pool
                  is idle, but never more than slots needs.
                format: int32
                maximum: 1000
                minimum: 0
                type: integer
              mode:
                default: Shared
                description: mode says how attempts run.
                enum:
                - Shared
                type: string
              slots:
                default: 32
                description: slots is the most attempts that run at once in the whole
                  pool.
                format: int32
                maximum: 100000
                minimum: 1
                type: integer
              slotsPerWorker:
                default: 16
                description: slotsPerWorker is the most attempts that run at once
                  on one worker.
                format: int32
                maximum: 1000
                minimum: 1
                type: integer
            type: object
            x-kubernetes-validations:
            - message: 'slots and slotsPerWorker call for more than 1000 workers:
                raise slotsPerWorker'
              rule: '!has(self.slots) || self.slots <= 1000 * self.slotsPerWorker'
          status:
            default: {}
            description: status shows the pool's workers and queue, sampled about
              once a second.
            properties:
              catchUpQueued:
                description: catchUpQueued is the part of queued that waits for the
                  recovery budget.
                format: int32
                type: integer
              catchUpRunning:
                description: catchUpRunning is the part of running that draws on the
                  recovery budget.
                format: int32
                type: integer
              conditions:
                description: conditions are Ready, with Reconciling while the pool
                  lacks workers.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                default: -1
                description: observedGeneration is the generation of the spec that
                  this status answers.
                format: int64
                type: integer
              queued:
                description: queued counts the tasks that wait for a slot.
                format: int32
                type: integer
              running:
                description: running counts the slots in use.
                format: int32
                type: integer
              workers:
                description: workers counts the workers that take new attempts.
                format: int32
                type: integer
            type: object
            x-kubernetes-map-type: atomic
        type: object
        x-kubernetes-validations:
        - message: metadata.name may be at most 63 characters, because it labels the
            workers
          rule: size(self.metadata.name) <= 63
    selectableFields:
    - jsonPath: .spec.mode
    served: true
    storage: true
    subresources:
      status: {}
