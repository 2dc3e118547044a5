# A patch that adds profhttp to a Deployment whose container is called "app", with no new image:
#   kubectl create secret generic profhttp --from-file=token=/etc/profhttp/token
#   kubectl patch deployment NAME --patch-file kubernetes.yaml
spec:
  template:
    spec:
      initContainers:
        - name: profhttp
          # Any image of yours that has cp, and the tarball's contents in /opt/profhttp.
          image: profhttp-files
          command: [cp, -R, /opt/profhttp/., /profhttp]
          volumeMounts:
            - {name: profhttp, mountPath: /profhttp}
      containers:
        - name: app
          env:
            - {name: LD_PRELOAD, value: /opt/profhttp/lib/libprofhttp.so}
            - {name: PROFHTTP_BIND, value: 0.0.0.0}
            - name: PROFHTTP_TOKEN
              valueFrom:
                secretKeyRef: {name: profhttp, key: token}
          ports:
            - {name: profhttp, containerPort: 6060}
          volumeMounts:
            - {name: profhttp, mountPath: /opt/profhttp, readOnly: true}
      volumes:
        - {name: profhttp, emptyDir: {}}
