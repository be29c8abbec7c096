# A training job for the Dask operator. See docs/cluster.md for the two secrets that it needs.
# Set the image and the s3:// URLs to your own.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: dask-sk
spec:
  job:
    spec:
      <<: &pod
        automountServiceAccountToken: false
        # dask would read the variables of a service named dask-* as settings.
        enableServiceLinks: false
        securityContext:
          runAsNonRoot: true
          runAsUser: 1000
          fsGroup: 1000
          seccompProfile: {type: RuntimeDefault}
      # The same command continues from its store.
      restartPolicy: OnFailure
      containers:
        - name: client
          <<: &container
            image: dask-sk
            imagePullPolicy: IfNotPresent
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            volumeMounts:
              - {name: tls, mountPath: /run/tls, readOnly: true}
              - {name: tmp, mountPath: /tmp}
          command:
            - dask-sk
            - train
            - s3://dask-sk/reviews.parquet
            - --store=s3://dask-sk/store
            - --model=s3://dask-sk/model
            - --scheduler=$(DASK_SCHEDULER_ADDRESS)
            # As many as the replicas below. A job is planned for the workers that are there.
            - --min-workers=4
          env:
            # Without this the operator sets a tcp:// address. The host is the job's name + -scheduler.
            - &address {name: DASK_SCHEDULER_ADDRESS, value: "tls://dask-sk-scheduler:8786"}
            # All the pods start at once, so the scheduler may still be pulling its image.
            - {name: DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT, value: 300s}
          envFrom: &s3-access
            - secretRef: {name: dask-sk-s3}
          resources:
            requests: {cpu: "1", memory: 2Gi}
      volumes:
        - &tmp {name: tmp, emptyDir: {}}
        - name: tls
          secret:
            secretName: dask-sk-tls
            items:
              - &ca {key: ca.pem, path: ca.pem}
              - {key: client.pem, path: cert.pem}
              - {key: client.key, path: key.pem}

  cluster:
    spec:
      scheduler:
        spec:
          <<: *pod
          containers:
            - name: scheduler
              <<: *container
              # The dashboard has no TLS, so only `kubectl port-forward` reaches it.
              command:
                - dask
                - scheduler
                - --protocol=tls
                - --port=8786
                - --dashboard-address=127.0.0.1:8787
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
              startupProbe:
                tcpSocket: {port: tcp-comm}
                periodSeconds: 2
                failureThreshold: 60
              resources:
                requests: {cpu: "1", memory: 1Gi}
          volumes:
            - *tmp
            - name: tls
              secret:
                secretName: dask-sk-tls
                items:
                  - *ca
                  - {key: scheduler.pem, path: cert.pem}
                  - {key: scheduler.key, path: key.pem}
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: dask-sk
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}

      worker:
        replicas: 4
        spec:
          <<: *pod
          containers:
            - name: worker
              <<: *container
              command:
                - dask
                - worker
                - $(DASK_SCHEDULER_ADDRESS)
                - --name=$(DASK_WORKER_NAME)
                - --nthreads=1
                - --memory-limit=4GB
                - --no-dashboard
                - --dashboard-address=127.0.0.1:0
              env: [*address]
              envFrom: *s3-access
              resources:
                requests: {cpu: "1", memory: 4Gi}
                limits: {memory: 4Gi}
          volumes:
            - *tmp
            - name: tls
              secret:
                secretName: dask-sk-tls
                items:
                  - *ca
                  - {key: worker.pem, path: cert.pem}
                  - {key: worker.key, path: key.pem}
