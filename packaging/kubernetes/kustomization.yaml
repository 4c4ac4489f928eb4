# kubectl apply -k packaging/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: evenping
resources: [namespace.yaml, rbac.yaml, daemonset.yaml]
configMapGenerator:
  - name: evenping
    files: [evenping.toml]
images:
  # Write here where you have pushed the result of `make image`.
  - name: evenping
    newName: registry.invalid/evenping
    newTag: latest
