---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: porpoise-manager
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - porpoise.dev
  resources:
  - executorpools
  verbs:
  - create
  - list
  - patch
  - watch
- apiGroups:
  - porpoise.dev
  resources:
  - executorpools/status
  - schedules/finalizers
  - schedules/status
  - taskinstances/status
  verbs:
  - update
- apiGroups:
  - porpoise.dev
  resources:
  - schedules
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - porpoise.dev
  resources:
  - taskinstances
  verbs:
  - create
  - delete
  - get
  - list
  - watch
