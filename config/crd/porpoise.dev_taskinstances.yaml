---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: taskinstances.porpoise.dev
spec:
  group: porpoise.dev
  names:
    categories:
    - porpoise
    kind: TaskInstance
    listKind: TaskInstanceList
    plural: taskinstances
    shortNames:
    - ti
    - pti
    singular: taskinstance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.attempts[-1:].number
      name: Attempt
      type: integer
    - jsonPath: .status.attempts[-1:].exitCode
      name: Exit
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.attempts[-1:].worker
      name: Worker
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A TaskInstance is one piece of work that runs once, in as many
          attempts as its spec allows.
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
            description: spec says what to run. Only state, priority and ttlAfterFinished
              can be changed.
            properties:
              delay:
                description: delay holds the first attempt back for this long after
                  the task is created.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at most 87600h in the units ms, s,
                    m and h, such as 90s or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    <= duration('87600h')
              dryRun:
                description: dryRun sends the task to a worker, which checks it and
                  runs nothing.
                type: boolean
              onWorkerLoss:
                description: onWorkerLoss says whether an attempt is repeated when
                  its worker goes away. Unset means Fail.
                enum:
                - Fail
                - RerunIfDead
                - Rerun
                type: string
              params:
                additionalProperties:
                  description: ParamValue is the value of a parameter.
                  maxLength: 16384
                  type: string
                description: params reach the script as environment variables, so
                  a value is never run as code.
                maxProperties: 128
                type: object
                x-kubernetes-validations:
                - messageExpression: '''%s: a name is up to 128 letters, digits and
                    underscores, and starts with neither a digit nor PORPOISE_''.format([self.filter(name,
                    !name.matches(''^[A-Za-z_][A-Za-z0-9_]{0,127}$'') || name.startsWith(''PORPOISE_''))[0]])'
                  rule: self.all(name, name.matches('^[A-Za-z_][A-Za-z0-9_]{0,127}$')
                    && !name.startsWith('PORPOISE_'))
                - message: the values may hold at most 131072 characters together
                  rule: self.map(name, size(self[name])).sum() <= 131072
              pool:
                description: pool names the ExecutorPool, in the same namespace, that
                  runs the task. Unset means "default".
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              priority:
                description: 'priority orders the waiting tasks of a pool: larger
                  first, then older first. Unset means 0.'
                format: int32
                maximum: 1000000
                minimum: -1000000
                type: integer
              retry:
                description: retry allows further attempts after a failed one. Unset
                  means none.
                properties:
                  backoff:
                    default: 1
                    description: backoff multiplies the wait at each further retry;
                      1 keeps it constant.
                    maximum: 100
                    minimum: 1
                    type: number
                  interval:
                    default: 10s
                    description: interval is the wait before the first retry.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at most 87600h in the units ms,
                        s, m and h, such as 90s or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) <= duration('87600h')
                  limit:
                    description: limit is the number of attempts allowed after the
                      first.
                    format: int32
                    maximum: 10000
                    minimum: 0
                    type: integer
                  maxInterval:
                    default: 1h
                    description: maxInterval is where the wait stops growing. It never
                      shortens interval itself.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at most 87600h in the units ms,
                        s, m and h, such as 90s or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) <= duration('87600h')
                required:
                - limit
                type: object
              scheduledTime:
                description: |-
                  scheduledTime is the time that the task stands for, such as 2027-01-31T02:00:00Z. A Schedule sets
                  it on its runs. Unset means the creation time.
                format: date-time
                pattern: ^[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                type: string
              shell:
                description: shell runs a script.
                properties:
                  script:
                    description: |-
                      script runs under "sh -e" unless it starts with "#!", in an empty directory that is removed
                      afterwards. Lines of the form name=value appended to the file $PORPOISE_OUTPUTS become outputs.
                    maxLength: 131072
                    minLength: 1
                    type: string
                required:
                - script
                type: object
              state:
                description: state pauses or kills the task. Unset means run. A kill,
                  once seen, cannot be taken back.
                enum:
                - Pause
                - Kill
                type: string
              timeout:
                description: |-
                  timeout is how long one attempt may run before it is stopped and fails. Time spent waiting or
                  paused does not count. Unset or 0s means no limit.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at most 87600h in the units ms, s,
                    m and h, such as 90s or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    <= duration('87600h')
              ttlAfterFinished:
                description: |-
                  ttlAfterFinished deletes the task this long after it has finished. Unset means keep it. It is
                  ignored on a task that Argo CD or Flux tracks, which they would create and run again.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at most 87600h in the units ms, s,
                    m and h, such as 90s or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    <= duration('87600h')
            type: object
            x-kubernetes-validations:
            - messageExpression: '(!(has(self.shell) ? has(oldSelf.shell) && self.shell
                == oldSelf.shell : !has(oldSelf.shell)) ? ''shell'' : !(has(self.params)
                && has(oldSelf.params) ? self.params == oldSelf.params : size(self.?params.orValue({}))
                == size(oldSelf.?params.orValue({}))) ? ''params'' : !(has(self.pool)
                ? has(oldSelf.pool) && self.pool == oldSelf.pool : !has(oldSelf.pool))
                ? ''pool'' : !(has(self.retry) ? has(oldSelf.retry) && self.retry
                == oldSelf.retry : !has(oldSelf.retry)) ? ''retry'' : !(has(self.timeout)
                ? has(oldSelf.timeout) && self.timeout == oldSelf.timeout : !has(oldSelf.timeout))
                ? ''timeout'' : !(has(self.delay) ? has(oldSelf.delay) && self.delay
                == oldSelf.delay : !has(oldSelf.delay)) ? ''delay'' : !(self.?dryRun.orValue(false)
                == oldSelf.?dryRun.orValue(false)) ? ''dryRun'' : !(has(self.onWorkerLoss)
                ? has(oldSelf.onWorkerLoss) && self.onWorkerLoss == oldSelf.onWorkerLoss
                : !has(oldSelf.onWorkerLoss)) ? ''onWorkerLoss'' : ''scheduledTime'')
                + '' cannot be changed: give the task a new name'''
              rule: 'self == oldSelf || (has(self.shell) ? has(oldSelf.shell) && self.shell
                == oldSelf.shell : !has(oldSelf.shell)) && (has(self.params) && has(oldSelf.params)
                ? self.params == oldSelf.params : size(self.?params.orValue({})) ==
                size(oldSelf.?params.orValue({}))) && (has(self.pool) ? has(oldSelf.pool)
                && self.pool == oldSelf.pool : !has(oldSelf.pool)) && (has(self.retry)
                ? has(oldSelf.retry) && self.retry == oldSelf.retry : !has(oldSelf.retry))
                && (has(self.timeout) ? has(oldSelf.timeout) && self.timeout == oldSelf.timeout
                : !has(oldSelf.timeout)) && (has(self.delay) ? has(oldSelf.delay)
                && self.delay == oldSelf.delay : !has(oldSelf.delay)) && (self.?dryRun.orValue(false)
                == oldSelf.?dryRun.orValue(false)) && (has(self.onWorkerLoss) ? has(oldSelf.onWorkerLoss)
                && self.onWorkerLoss == oldSelf.onWorkerLoss : !has(oldSelf.onWorkerLoss))
                && (has(self.scheduledTime) ? has(oldSelf.scheduledTime) && self.scheduledTime
                == oldSelf.scheduledTime : !has(oldSelf.scheduledTime))'
            - message: 'set exactly one task type: shell'
              rule: has(self.shell)
          status:
            default: {}
            description: status says what became of the task.
            properties:
              attempts:
                description: attempts are the latest five attempts, oldest first.
                items:
                  description: An Attempt is one try at running a task.
                  properties:
                    dispatchTime:
                      description: dispatchTime is when the manager opened the attempt.
                      format: date-time
                      type: string
                    exitCode:
                      description: exitCode is the script's exit code, or 128 plus
                        the number of the signal that ended it.
                      format: int32
                      type: integer
                    finishTime:
                      description: finishTime is when its last process ended, or when
                        the manager gave up on its worker.
                      format: date-time
                      type: string
                    number:
                      description: number counts from 1.
                      format: int32
                      type: integer
                    reason:
                      description: reason says how the attempt ended.
                      maxLength: 64
                      type: string
                    startTime:
                      description: startTime is when the worker started it.
                      format: date-time
                      type: string
                    worker:
                      description: worker names the worker that was given the attempt.
                      type: string
                  required:
                  - dispatchTime
                  - number
                  - worker
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              catchUp:
                description: catchUp marks a late run of a Schedule, which draws on
                  the pool's recovery budget.
                type: boolean
              conditions:
                description: conditions are Ready, with Reconciling until the task
                  has finished and Stalled if it did not succeed.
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
              finishTime:
                description: finishTime is when the task reached its final phase.
                format: date-time
                type: string
              killTime:
                description: killTime is when Porpoise first saw the request to kill
                  the task.
                format: date-time
                type: string
              logTail:
                description: logTail is the last 4 KiB that the last attempt printed,
                  if it did not succeed.
                type: string
              message:
                description: message explains the reason.
                type: string
              notBefore:
                description: notBefore is the earliest time of the next attempt, set
                  by delay or retry.
                format: date-time
                type: string
              observedGeneration:
                default: -1
                description: observedGeneration is the generation of the spec that
                  this status answers.
                format: int64
                type: integer
              outputs:
                additionalProperties:
                  type: string
                description: outputs are the values that the last attempt wrote, 4
                  KiB at most.
                type: object
              phase:
                default: Pending
                description: phase is where the task stands. Succeeded, Failed and
                  Killed are final.
                enum:
                - Pending
                - Dispatched
                - Running
                - Paused
                - Succeeded
                - Failed
                - Killed
                type: string
                x-kubernetes-validations:
                - message: a finished task stays finished
                  rule: self == oldSelf || !(oldSelf in ['Succeeded', 'Failed', 'Killed'])
              reason:
                description: reason says in one word why the task is in its phase.
                maxLength: 64
                type: string
              reruns:
                description: reruns counts the attempts that onWorkerLoss granted.
                format: int32
                type: integer
              retries:
                description: retries counts the retries used.
                format: int32
                type: integer
              worker:
                description: worker names the worker that holds the open attempt.
                  It is empty when no attempt is open.
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.pool
    - jsonPath: .status.phase
    - jsonPath: .status.worker
    served: true
    storage: true
    subresources:
      status: {}
