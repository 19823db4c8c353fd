package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// PodsSource reads the metrics that the target's own pods serve.
type PodsSource struct {
	PodMetrics `json:",inline"`

	// Gateway holds requests while no pod can take them. Its queue wakes the workload
	// and adds to its load.
	// +optional
	Gateway *Gateway `json:"gateway,omitempty"`
}

// PodMetrics names the figures that each of the target's pods reports.
//
// +kubebuilder:validation:XValidation:rule="has(self.inFlight) || has(self.waiting) || has(self.done)",message="name at least one of inFlight, waiting and done"
type PodMetrics struct {
	MetricsEndpoint `json:",inline"`

	// InFlight is a gauge of the requests that a pod is working on.
	// +optional
	InFlight MetricSelector `json:"inFlight,omitempty"`
	// Waiting is a gauge of the requests queued inside a pod.
	// +optional
	Waiting MetricSelector `json:"waiting,omitempty"`
	// Done is a counter of the requests that a pod has finished.
	// +optional
	Done MetricSelector `json:"done,omitempty"`

	// DeletionCost has the controller mark idle pods before a scale-down, so that they
	// go before busy ones. It needs the deletion-cost component of the install.
	// +optional
	DeletionCost bool `json:"deletionCost,omitempty"`
}

// Gateway is a proxy that queues requests for the workload. All of its pods are read.
type Gateway struct {
	// Selector is the labels of the gateway's pods.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=16
	Selector map[string]string `json:"selector"`
	// Namespace is where the gateway runs; the Scaler's by default.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`

	MetricsEndpoint `json:",inline"`

	// Waiting is a gauge of the requests that a gateway pod holds for this workload and
	// has not passed on.
	Waiting MetricSelector `json:"waiting"`
}

// MetricSelector is a metric's name with optional label matchers, as in PromQL:
// http_requests_total{code=~"2..",path!="/healthz"}. The matching series are summed.
//
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:Pattern=`^\s*[a-zA-Z_:][a-zA-Z0-9_:]*\s*(\{[\s\S]*\}\s*)?$`
type MetricSelector string

// MetricsEndpoint says where pods serve Prometheus text or OpenMetrics.
//
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || self.mode != 'Service' || has(self.service)",message="mode Service needs service.name"
type MetricsEndpoint struct {
	// Before 1.34, Kubernetes prices a rule on an int-or-string as if the string had 3 MB, and by the
	// length of its regular expression. So the rule's is short, and the pattern does the rest.

	// Port is a number, or the name of a container's port.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:Pattern=`^[-a-z0-9]+$`
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 65535 : self.matches('[a-z]')",message="must be a number from 1 to 65535, without quotes, or the name of a container's port"
	Port intstr.IntOrString `json:"port"`
	// Path may end in a query; /metrics by default.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/[^\s#]*$`
	// +optional
	Path string `json:"path,omitempty"`
	// Scheme is HTTP, the default, or HTTPS.
	// +kubebuilder:validation:Enum=HTTP;HTTPS
	// +optional
	Scheme string `json:"scheme,omitempty"`
	// EmptyIsZero takes a metric that a reply lacks for zero, where series appear only
	// with the first request. By default it is unknown.
	// +optional
	EmptyIsZero bool `json:"emptyIsZero,omitempty"`
	// Mode is Direct to call the pods' addresses, Service to go through service, or
	// Auto, the default, to use service only while a mesh blocks the direct way.
	// +optional
	Mode ScrapeMode `json:"mode,omitempty"`
	// Service leads to the same pods and port.
	// +optional
	Service *MetricsService `json:"service,omitempty"`
}

// ScrapeMode is the way to the pods.
//
// +kubebuilder:validation:Enum=Auto;Direct;Service
type ScrapeMode string

// The ways to the pods.
const (
	ScrapeAuto    ScrapeMode = "Auto"
	ScrapeDirect  ScrapeMode = "Direct"
	ScrapeService ScrapeMode = "Service"
)

// MetricsService is a Service in the pods' namespace.
type MetricsService struct {
	// Name is the Service's name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// Port is the Service's port; by default the same number as the pods'.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port *int32 `json:"port,omitempty"`
	// PodLabel is the label, on the metrics that Weir reads, that holds the name of
	// the pod which answered; "pod" by default.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[a-zA-Z_][a-zA-Z0-9_]*$`
	// +optional
	PodLabel string `json:"podLabel,omitempty"`
}

// Describe implements System.
func (m PodMetrics) Describe() string {
	return "the pods' own metrics"
}

// Traits implements System.
func (m PodMetrics) Traits() Traits {
	return Traits{
		InFlight: m.InFlight != "", Done: m.Done != "",
		NotSimulated: "pods: requests wait in one queue that is seen exactly, even at zero replicas",
	}
}
