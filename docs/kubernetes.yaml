apiVersion: v1
kind: Service
metadata:
  name: transpose
spec:
  clusterIP: None # Headless, so that each pod gets a name.
  publishNotReadyAddresses: true
  selector:
    job-name: transpose
---
apiVersion: batch/v1
kind: Job
metadata:
  name: transpose
spec:
  completionMode: Indexed
  completions: 4 # These two and RONDO_SIZE must be equal.
  parallelism: 4
  backoffLimit: 0 # A replacement pod cannot join a running job.
  template:
    spec:
      subdomain: transpose
      restartPolicy: Never
      containers:
        - name: rank
          image: registry.example.com/transpose
          env:
            - name: RONDO_SIZE
              value: "4"
            - name: RONDO_ADDR
              value: transpose-0.transpose:7400
            - name: RONDO_JOIN_TIMEOUT # Pods may wait for a node or an image.
              value: 10m
            - name: RONDO_JOB
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
            - name: RONDO_SECRET
              valueFrom:
                secretKeyRef:
                  name: rondo
                  key: secret
