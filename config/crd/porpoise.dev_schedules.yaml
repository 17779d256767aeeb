---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: schedules.porpoise.dev
spec:
  group: porpoise.dev
  names:
    categories:
    - porpoise
    kind: Schedule
    listKind: ScheduleList
    plural: schedules
    shortNames:
    - psch
    singular: schedule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cron
      name: Cron
      type: string
    - jsonPath: .spec.timeZone
      name: Zone
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.nextTime
      name: Next
      type: string
    - jsonPath: .status.fires.started
      name: Started
      type: integer
    - jsonPath: .status.fires.waiting
      name: Waiting
      type: integer
    - jsonPath: .status.fires.skipped
      name: Skipped
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Schedule runs a task at the times of a cron expression and
          accounts for every one of them.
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
            description: spec says when to run what.
            properties:
              cron:
                description: |-
                  cron has five fields as in a CronJob (minute first, Sunday is 0), or six or seven as in Quartz
                  (second first, optional year last, Sunday is 1).
                maxLength: 1024
                minLength: 1
                type: string
              historyLimits:
                default: {}
                description: historyLimits says how many finished runs are kept.
                properties:
                  failed:
                    default: 10
                    description: failed is the number of failed or killed runs to
                      keep.
                    format: int32
                    maximum: 10000
                    minimum: 0
                    type: integer
                  succeeded:
                    default: 3
                    description: succeeded is the number of succeeded runs to keep.
                    format: int32
                    maximum: 10000
                    minimum: 0
                    type: integer
                type: object
              maxActive:
                default: 8
                description: maxActive limits the unfinished runs, so that a hanging
                  task cannot fill the pool. Later times wait.
                format: int32
                maximum: 10000
                minimum: 1
                type: integer
              misfire:
                default: {}
                description: misfire says what happens to times that could not start
                  for too long.
                properties:
                  limit:
                    default: 1000
                    description: limit is the most missed times that FireAll keeps.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  policy:
                    description: |-
                      policy picks the missed times that still run: none (Skip), the latest (FireOnce), or the latest
                      limit of them, oldest first (FireAll). Unset means FireOnce.
                    enum:
                    - Skip
                    - FireOnce
                    - FireAll
                    type: string
                  threshold:
                    default: 60s
                    description: threshold is the longest hold-up after which every
                      time still runs.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                    - message: must be a duration of at most 87600h in the units ms,
                        s, m and h, such as 90s or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) <= duration('87600h')
                type: object
              skipUntil:
                description: skipUntil cancels every time up to and including this
                  one, such as 2027-01-31T02:00:00Z, that has not started.
                format: date-time
                pattern: ^[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                type: string
              taskTemplate:
                description: taskTemplate is the task that runs at each time.
                properties:
                  spec:
                    description: spec is the spec of each run. Its delay counts from
                      the scheduled time.
                    properties:
                      delay:
                        description: delay holds the first attempt back for this long
                          after the task is created.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration of at most 87600h in the units
                            ms, s, m and h, such as 90s or 1h30m
                          rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                            && duration(self) <= duration('87600h')
                      dryRun:
                        description: dryRun sends the task to a worker, which checks
                          it and runs nothing.
                        type: boolean
                      onWorkerLoss:
                        description: onWorkerLoss says whether an attempt is repeated
                          when its worker goes away. Unset means Fail.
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
                        description: params reach the script as environment variables,
                          so a value is never run as code.
                        maxProperties: 128
                        type: object
                        x-kubernetes-validations:
                        - messageExpression: '''%s: a name is up to 128 letters, digits
                            and underscores, and starts with neither a digit nor PORPOISE_''.format([self.filter(name,
                            !name.matches(''^[A-Za-z_][A-Za-z0-9_]{0,127}$'') || name.startsWith(''PORPOISE_''))[0]])'
                          rule: self.all(name, name.matches('^[A-Za-z_][A-Za-z0-9_]{0,127}$')
                            && !name.startsWith('PORPOISE_'))
                        - message: the values may hold at most 131072 characters together
                          rule: self.map(name, size(self[name])).sum() <= 131072
                      pool:
                        description: pool names the ExecutorPool, in the same namespace,
                          that runs the task. Unset means "default".
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      priority:
                        description: 'priority orders the waiting tasks of a pool:
                          larger first, then older first. Unset means 0.'
                        format: int32
                        maximum: 1000000
                        minimum: -1000000
                        type: integer
                      retry:
                        description: retry allows further attempts after a failed
                          one. Unset means none.
                        properties:
                          backoff:
                            default: 1
                            description: backoff multiplies the wait at each further
                              retry; 1 keeps it constant.
                            maximum: 100
                            minimum: 1
                            type: number
                          interval:
                            default: 10s
                            description: interval is the wait before the first retry.
                            maxLength: 24
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration of at most 87600h in the
                                units ms, s, m and h, such as 90s or 1h30m
                              rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                                && duration(self) <= duration('87600h')
                          limit:
                            description: limit is the number of attempts allowed after
                              the first.
                            format: int32
                            maximum: 10000
                            minimum: 0
                            type: integer
                          maxInterval:
                            default: 1h
                            description: maxInterval is where the wait stops growing.
                              It never shortens interval itself.
                            maxLength: 24
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration of at most 87600h in the
                                units ms, s, m and h, such as 90s or 1h30m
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
                        description: state pauses or kills the task. Unset means run.
                          A kill, once seen, cannot be taken back.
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
                        - message: must be a duration of at most 87600h in the units
                            ms, s, m and h, such as 90s or 1h30m
                          rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                            && duration(self) <= duration('87600h')
                      ttlAfterFinished:
                        description: |-
                          ttlAfterFinished deletes the task this long after it has finished. Unset means keep it. It is
                          ignored on a task that Argo CD or Flux tracks, which they would create and run again.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration of at most 87600h in the units
                            ms, s, m and h, such as 90s or 1h30m
                          rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                            && duration(self) <= duration('87600h')
                    type: object
                    x-kubernetes-validations:
                    - message: 'scheduledTime is set by the Schedule: leave it out'
                      rule: '!has(self.scheduledTime)'
                    - message: 'state applies to one run: set it on the TaskInstance'
                      rule: '!has(self.state)'
                    - message: 'set exactly one task type: shell'
                      rule: has(self.shell)
                required:
                - spec
                type: object
              timeZone:
                default: UTC
                description: timeZone is the IANA name of the zone in which cron is
                  read, such as Asia/Shanghai.
                maxLength: 64
                minLength: 1
                type: string
            required:
            - cron
            - taskTemplate
            type: object
          status:
            default: {}
            description: status accounts for every time that has come due.
            properties:
              conditions:
                description: conditions are Ready and, while the schedule needs help,
                  Stalled.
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
              cursor:
                description: cursor is the time up to which every due time is counted.
                format: date-time
                type: string
              fires:
                description: fires counts the due times. The three counts add up to
                  all times due up to cursor.
                properties:
                  skipped:
                    description: skipped counts the times that never will.
                    format: int64
                    type: integer
                  started:
                    description: started counts the times whose run has been dispatched.
                    format: int64
                    type: integer
                  waiting:
                    description: waiting counts the times that may still start.
                    format: int64
                    type: integer
                required:
                - skipped
                - started
                - waiting
                type: object
              missedUntil:
                description: missedUntil is the latest time that a misfire has marked
                  as missed.
                format: date-time
                type: string
              nextTime:
                description: nextTime is the next time that will come due.
                format: date-time
                type: string
              observedGeneration:
                default: -1
                description: observedGeneration is the generation of the spec that
                  this status answers.
                format: int64
                type: integer
              pendingRuns:
                description: pendingRuns are the runs, two at most, made for waiting
                  times. No other run may start.
                items:
                  description: PendingRun is a run that has been created and has not
                    started.
                  properties:
                    scheduledTime:
                      description: scheduledTime is the due time that the run stands
                        for.
                      format: date-time
                      type: string
                    uid:
                      description: uid identifies the TaskInstance.
                      type: string
                  required:
                  - scheduledTime
                  - uid
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              skipped:
                description: skipped lists the latest 50 ranges of times that will
                  never run.
                items:
                  description: SkippedRange is a stretch of times that were skipped
                    for the same reason.
                  properties:
                    count:
                      description: count is the number of times, both ends included.
                      format: int64
                      type: integer
                    from:
                      description: from is the first time.
                      format: date-time
                      type: string
                    reason:
                      description: reason is Misfire, Cancelled or Edited.
                      type: string
                    to:
                      description: to is the last time.
                      format: date-time
                      type: string
                  required:
                  - count
                  - from
                  - reason
                  - to
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              trigger:
                description: trigger is the cron and zone that cursor and waiting
                  refer to.
                properties:
                  cron:
                    description: |-
                      cron has five fields as in a CronJob (minute first, Sunday is 0), or six or seven as in Quartz
                      (second first, optional year last, Sunday is 1).
                    maxLength: 1024
                    minLength: 1
                    type: string
                  timeZone:
                    default: UTC
                    description: timeZone is the IANA name of the zone in which cron
                      is read, such as Asia/Shanghai.
                    maxLength: 64
                    minLength: 1
                    type: string
                required:
                - cron
                type: object
              waiting:
                description: waiting lists the due times that have not started, oldest
                  first.
                items:
                  description: TimeRange is an unbroken stretch of a Schedule's times.
                  properties:
                    count:
                      description: count is the number of times, both ends included.
                      format: int64
                      type: integer
                    from:
                      description: from is the first time.
                      format: date-time
                      type: string
                    to:
                      description: to is the last time.
                      format: date-time
                      type: string
                  required:
                  - count
                  - from
                  - to
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name may be at most 63 characters, because it labels the
            runs
          rule: size(self.metadata.name) <= 63
    selectableFields:
    - jsonPath: .spec.misfire.policy
    - jsonPath: .spec.taskTemplate.spec.pool
    served: true
    storage: true
    subresources:
      status: {}
