apiVersion: v1
kind: ServiceAccount
metadata:
  name: evenping
# The DaemonSet gives the token to the one container that needs it.
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evenping
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [agones.dev]
    resources: [gameservers]
    verbs: [list, watch]
  # Only Secrets of these names can be read, in any namespace.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [evenping-rcon]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evenping
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: evenping
subjects:
  - kind: ServiceAccount
    name: evenping
