# For the Dask operator. The secret canalscan-storage holds the AWS_ variables.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: canalscan
spec:
  scheduler:
    spec:
      containers:
        - name: scheduler
          image: canalscan:cpu
          args: [dask, scheduler, --no-dashboard]
          env:
            - { name: DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES, value: "0" }
          ports:
            - { name: tcp-comm, containerPort: 8786, protocol: TCP }
            - { name: http-dashboard, containerPort: 8787, protocol: TCP }
          readinessProbe:
            httpGet: { port: http-dashboard, path: /health }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
    service:
      type: ClusterIP
      selector: { dask.org/cluster-name: canalscan, dask.org/component: scheduler }
      ports:
        - { name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP }
        - { name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP }
  worker:
    replicas: 2
    spec:
      containers:
        - name: worker
          image: canalscan:cpu
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "2", --no-dashboard]
          envFrom:
            - secretRef: { name: canalscan-storage }
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 4Gi }
---
# One pod a GPU. Its processes share the card, and decode and trace for it.
apiVersion: kubernetes.dask.org/v1
kind: DaskWorkerGroup
metadata:
  name: canalscan-gpu
spec:
  cluster: canalscan
  worker:
    replicas: 1
    spec:
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: worker
          image: canalscan:cuda
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nworkers, "14", --nthreads, "2", --memory-limit, "0", --no-dashboard]
          envFrom:
            - secretRef: { name: canalscan-storage }
          resources:
            requests: { cpu: "14", memory: 32Gi }
            limits: { memory: 48Gi, nvidia.com/gpu: "1" }
---
# Whoever reaches a Dask scheduler or worker can run code on it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: canalscan-dask
spec:
  podSelector:
    matchLabels: { dask.org/cluster-name: canalscan }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: { matchLabels: { dask.org/cluster-name: canalscan } }
        - podSelector: { matchLabels: { app: canalscan-campaign } }
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: dask-operator } }
