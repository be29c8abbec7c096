# A scheduler, two workers and an S3 server on one machine. See docs/cluster.md.
name: dask-sk

x-dask: &dask
  image: dask-sk
  pull_policy: never
  # The keys are readable only by the user who made them.
  user: ${DASK_SK_USER:?set it to your uid:gid}
  init: true
  read_only: true
  volumes: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-s3-access: &s3-access
  AWS_ENDPOINT_URL: http://s3:9000
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose a user name for the S3 server}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?choose a password}
  AWS_EC2_METADATA_DISABLED: "true"

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 gateway asks for credentials, so the other parts stay on the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=256
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=9000
      - -s3.port.iceberg=0
      - -s3.iam=false
    environment:
      AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?}
      AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?}
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["s3:/data"]
    restart: unless-stopped

  bucket:
    <<: *dask
    command: [python, -c, "import s3fs; s3fs.S3FileSystem().makedirs('dask-sk', exist_ok=True)"]
    environment: *s3-access
    depends_on: [s3]
    restart: on-failure:10

  scheduler:
    <<: *dask
    command: [dask, scheduler, --protocol, tls, --port, "8786", --dashboard-address, ":8787"]
    ports: ["127.0.0.1:8786:8786", "127.0.0.1:8787:8787"]
    secrets:
      - &ca {source: ca, target: /run/tls/ca.pem}
      - {source: scheduler-cert, target: /run/tls/cert.pem}
      - {source: scheduler-key, target: /run/tls/key.pem}
    restart: unless-stopped

  worker:
    <<: *dask
    command:
      - dask
      - worker
      - tls://scheduler:8786
      - --nthreads=1
      - --memory-limit=2GB
      - --no-dashboard
      - --dashboard-address=127.0.0.1:0
    environment: *s3-access
    secrets:
      - *ca
      - {source: worker-cert, target: /run/tls/cert.pem}
      - {source: worker-key, target: /run/tls/key.pem}
    depends_on: [scheduler, bucket]
    deploy: {replicas: 2}
    restart: unless-stopped

  client:
    <<: *dask
    profiles: [client]
    entrypoint: [dask-sk]
    environment: *s3-access
    secrets:
      - *ca
      - {source: client-cert, target: /run/tls/cert.pem}
      - {source: client-key, target: /run/tls/key.pem}
    volumes: [/tmp, "${DASK_SK_DATA:?set it to the folder that holds your corpus}:/work"]
    depends_on: [scheduler]

volumes:
  s3:

secrets:
  ca: {file: tls/ca.pem}
  scheduler-cert: {file: tls/scheduler.pem}
  scheduler-key: {file: tls/scheduler.key}
  worker-cert: {file: tls/worker.pem}
  worker-key: {file: tls/worker.key}
  client-cert: {file: tls/client.pem}
  client-key: {file: tls/client.key}
