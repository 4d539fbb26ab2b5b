# A fleet of the arena's servers on Agones, which needs its CountsAndLists feature for the players.
# Push the image that the Dockerfile builds, and put its name below.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: arena
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: game
          containerPort: 7777
          protocol: TCPUDP
      health:
        initialDelaySeconds: 10
        periodSeconds: 5
        failureThreshold: 3
      lists:
        players:
          capacity: 16
      template:
        metadata:
          annotations:
            prometheus.io/scrape: "true"
            prometheus.io/port: "9100"
        spec:
          containers:
            - name: arena
              image: arena-server:0.1.0
              env:
                - name: TICKWIRE_MAX_CLIENTS
                  value: "16"
                # A server that has had its match exits, and the fleet replaces it.
                - name: TICKWIRE_EXIT_WHEN_EMPTY
                  value: 30s
                # With TICKWIRE_TOKEN_KEY, a token must name this GameServer.
                - name: TICKWIRE_SERVER_NAME
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.name
              resources:
                requests:
                  cpu: 250m
                  memory: 128Mi
                limits:
                  memory: 256Mi
