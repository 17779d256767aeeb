---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: porpoise-worker
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - patch
- apiGroups:
  - porpoise.dev
  resources:
  - taskinstances
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - porpoise.dev
  resources:
  - taskinstances/status
  verbs:
  - update
