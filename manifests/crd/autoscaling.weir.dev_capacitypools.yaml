---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: capacitypools.autoscaling.weir.dev
spec:
  group: autoscaling.weir.dev
  names:
    categories:
    - weir
    kind: CapacityPool
    listKind: CapacityPoolList
    plural: capacitypools
    singular: capacitypool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.wantedReplicas
      name: Wanted
      type: integer
    - jsonPath: .status.grantedReplicas
      name: Granted
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: CapacityPool shares a set of nodes among the Scalers that join
          it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says which nodes are shared, among whom, and how.
            properties:
              maxLoadPercent:
                default: 97
                description: |-
                  MaxLoadPercent caps the requests for CPU and memory, over all the pool's nodes.
                  GPUs and other resources may be used in full.
                format: int32
                maximum: 100
                minimum: 1
                type: integer
              namespaces:
                description: Namespaces are those whose Scalers may join.
                items:
                  description: PoolNamespace admits a namespace's Scalers to a pool.
                  properties:
                    name:
                      description: Name is the namespace's name.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    priority:
                      description: |-
                        Priority lets a member have all that it wants before those of a lower one get more
                        than their minimums; 0 by default.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    scalers:
                      description: Scalers gives single Scalers a weight or priority
                        other than their namespace's.
                      items:
                        description: PoolScaler gives one Scaler a standing of its
                          own.
                        properties:
                          name:
                            description: Name is the Scaler's name.
                            maxLength: 63
                            minLength: 1
                            type: string
                          priority:
                            description: |-
                              Priority lets a member have all that it wants before those of a lower one get more
                              than their minimums; 0 by default.
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          weight:
                            description: Weight is each member's share relative to
                              others of the same priority; 1 by default.
                            format: int32
                            maximum: 10000
                            minimum: 1
                            type: integer
                        required:
                        - name
                        type: object
                      maxItems: 100
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    weight:
                      description: Weight is each member's share relative to others
                        of the same priority; 1 by default.
                      format: int32
                      maximum: 10000
                      minimum: 1
                      type: integer
                  required:
                  - name
                  type: object
                maxItems: 1000
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              nodeSelector:
                description: NodeSelector picks the pool's nodes. An empty one picks
                  all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              overflowPods:
                description: |-
                  OverflowPods is how many pods that fit on no node the members may ask for between
                  them. These stay Pending, which is how a node autoscaler sees demand.
                format: int32
                maximum: 10000
                minimum: 0
                type: integer
              sharing:
                default: Fair
                description: Sharing says which member has least, and so gets the
                  next replica.
                enum:
                - Fair
                - Fulfillment
                type: string
            required:
            - namespaces
            - nodeSelector
            type: object
          status:
            description: Status is the latest plan.
            properties:
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  maxLength: 64
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?0*[0-9]{1,2}))?$
                  x-kubernetes-int-or-string: true
                description: Capacity is what those nodes can allocate.
                type: object
              conditions:
                description: Conditions say whether the pool works and, if not, what
                  to do.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      pattern: ^((0999|[1-9][0-9]{3})-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?Z|[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              grantedReplicas:
                description: GrantedReplicas is the sum of the members' grants.
                format: int64
                type: integer
              members:
                description: Members lists the first 2,000 members, by namespace and
                  name.
                items:
                  description: PoolMember is one Scaler's part in a plan.
                  properties:
                    grantedReplicas:
                      description: GrantedReplicas is what it may run.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    name:
                      description: Name is the Scaler's name.
                      type: string
                    namespace:
                      description: Namespace is the Scaler's namespace.
                      type: string
                    reason:
                      description: Reason says in one word why that is less.
                      type: string
                    wantedReplicas:
                      description: WantedReplicas is what it would run with room to
                        spare.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                  required:
                  - grantedReplicas
                  - name
                  - namespace
                  - wantedReplicas
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              nodes:
                description: Nodes counts the selected nodes that are ready and schedulable.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  was planned for.
                format: int64
                type: integer
              used:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  maxLength: 64
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?0*[0-9]{1,2}))?$
                  x-kubernetes-int-or-string: true
                description: Used is what the pods on them request, members' or not.
                type: object
              wantedReplicas:
                description: WantedReplicas is the sum of the members' wants.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
