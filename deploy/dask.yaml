# The image's dask settings. Each container gets only its own role's files in /run/tls.
distributed:
  comm:
    require-encryption: true
    default-scheme: tls
    tls:
      ca-file: /run/tls/ca.pem
      scheduler: &own {cert: /run/tls/cert.pem, key: /run/tls/key.pem}
      worker: *own
      client: *own
  worker:
    profile:
      enabled: false
