package v1alpha1

// Source is one place where work waits. Set exactly one system.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.policy.drain) || has(self.policy.concurrency) && has(self.policy.concurrency.perSecond)) || !(has(self.redisList) || has(self.prometheus) && !has(self.prometheus.arrived) && !has(self.prometheus.done)) || has(self.supplement) && (has(self.supplement.pods) && has(self.supplement.pods.done) || has(self.supplement.prometheus) && (has(self.supplement.prometheus.arrived) || has(self.supplement.prometheus.done)))",message="this policy needs a rate, and this source counts neither arrivals nor completions: add a supplement (or a Prometheus query) for done or arrived, or use policy.deadline",fieldPath=".policy"
// +kubebuilder:validation:XValidation:rule="!(has(self.policy.drain) || has(self.policy.concurrency) && has(self.policy.concurrency.perSecond)) || !has(self.pods) || has(self.pods.done) || has(self.supplement)",message="this policy needs a rate: name a counter in pods.done, or use policy.concurrency.perReplica",fieldPath=".policy"
// +kubebuilder:validation:XValidation:rule="!has(self.pods) || has(self.pods.waiting) || has(self.pods.gateway) || has(self.policy.concurrency) && has(self.policy.concurrency.perSecond) || has(self.pods.inFlight) && (has(self.policy.concurrency) || has(self.policy.threshold) || has(self.policy.bufferSpace) || has(self.policy.drain))",message="this policy needs to see requests wait: name a gauge in pods.waiting, or use policy.concurrency, with pods.inFlight for perReplica or pods.done for perSecond",fieldPath=".policy"
type Source struct {
	// Name tells a Scaler's sources apart, and keys what is learned about each.
	// +kubebuilder:default=main
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Name string `json:"name,omitempty"`

	// Fill wants maxReplicas at all times, to soak up the spare room of spec.pool.
	// +optional
	Fill *FillSource `json:"fill,omitempty"`
	// JetStream reads a NATS JetStream consumer.
	// +optional
	JetStream *JetStreamSource `json:"jetStream,omitempty"`
	// Kafka reads a Kafka consumer group's lag.
	// +optional
	Kafka *KafkaSource `json:"kafka,omitempty"`
	// Pods reads the metrics that the target's own pods serve.
	// +optional
	Pods *PodsSource `json:"pods,omitempty"`
	// Prometheus reads any system's figures with PromQL queries.
	// +optional
	Prometheus *PrometheusSource `json:"prometheus,omitempty"`
	// RabbitMQ reads a RabbitMQ queue.
	// +optional
	RabbitMQ *RabbitMQSource `json:"rabbitMQ,omitempty"`
	// RedisList reads lists in Redis or Valkey.
	// +optional
	RedisList *RedisListSource `json:"redisList,omitempty"`
	// RedisStream reads a consumer group of a stream in Redis or Valkey.
	// +optional
	RedisStream *RedisStreamSource `json:"redisStream,omitempty"`

	// Auth names the credentials for the system.
	// +optional
	Auth *Auth `json:"auth,omitempty"`

	// Supplement supplies figures that the system lacks, such as the work in flight and
	// done for a Redis list. Work that either of them shows counts.
	// +optional
	Supplement *Supplement `json:"supplement,omitempty"`

	// Policy says how this source's figures become a replica count.
	// +kubebuilder:default={deadline: {maxWait: "30s"}}
	// +optional
	Policy Policy `json:"policy,omitzero"`

	// PollInterval is the time between readings; 1s by default.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('100ms') && duration(self) <= duration('1h')",message="must be from 100ms to 1h"
	// +optional
	PollInterval *Duration `json:"pollInterval,omitempty"`

	// Timeout is how long one reading may take; 5s by default.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('100ms') && duration(self) <= duration('5m')",message="must be from 100ms to 5m"
	// +optional
	Timeout *Duration `json:"timeout,omitempty"`

	// Buffer is the bounded buffer that this stage reads. By default Weir takes it from
	// the broker, where a full queue refuses new work.
	// +optional
	Buffer *Buffer `json:"buffer,omitempty"`
}

// Address is where a system listens. It holds no credentials.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=2048
// +kubebuilder:validation:XValidation:rule="!self.contains('@')",message="must hold no user name or password: put them in a Secret and name it in auth.secretName"
type Address = string

// Auth names the credentials for a system.
type Auth struct {
	// SecretName is a Secret in the Scaler's namespace, with the label
	// autoscaling.weir.dev/credentials: "true". Its keys may be username, password, token,
	// nats.creds, nkey, sentinelUsername, sentinelPassword, ca.crt, tls.crt and tls.key.
	// Any of the last three turns TLS on. A change takes effect at the next reading.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	SecretName string `json:"secretName"`
	// ServerName is the name to expect in the server's certificate, if not the address's
	// host. It turns TLS on.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9._]+$`
	// +optional
	ServerName string `json:"serverName,omitempty"`
}

// Supplement is a second place to read a source's figures from.
//
// +kubebuilder:validation:XValidation:rule="[has(self.pods), has(self.prometheus)].exists_one(x, x)",message="set exactly one of pods and prometheus"
type Supplement struct {
	// Pods reads them from the target's own pods. Work that waits inside a pod counts as
	// in flight.
	// +optional
	Pods *PodMetrics `json:"pods,omitempty"`
	// Prometheus reads them with PromQL queries.
	// +optional
	Prometheus *PrometheusSupplement `json:"prometheus,omitempty"`
	// Auth names the credentials for the supplement. The source's own are never sent to it.
	// +optional
	Auth *Auth `json:"auth,omitempty"`
}

// Buffer is a bounded queue that blocks its writers when full.
type Buffer struct {
	// Length is the most messages that it holds. By default it is the broker's limit.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Length *int64 `json:"length,omitempty"`
	// UsablePercent is the share of the length at which writers block.
	// +kubebuilder:default=100
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	UsablePercent *int32 `json:"usablePercent,omitempty"`
}
