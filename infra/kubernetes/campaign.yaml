# Runs the flows. The secret canalscan-prefect holds PREFECT_API_URL and any key for it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: canalscan-campaign
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: canalscan-campaign }
  template:
    metadata:
      labels: { app: canalscan-campaign }
    spec:
      securityContext: { runAsNonRoot: true, runAsUser: 1000 }
      containers:
        - name: campaign
          image: canalscan:cpu
          args:
            - canalscan
            - serve
            - s3://canal/flights
            - --out=s3://canal/store
            - --scheduler=tcp://canalscan-scheduler:8786
            - --cron=0 2 * * *
            - --timezone=UTC
          envFrom:
            - secretRef: { name: canalscan-storage }
            - secretRef: { name: canalscan-prefect }
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { memory: 8Gi }
