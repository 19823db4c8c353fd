package v1alpha1

import (
	"fmt"
	"time"
)

// RabbitMQSource names a classic or quorum queue.
type RabbitMQSource struct {
	// URL is the management API, such as "http://rabbitmq:15672". A bare host name is a
	// Service in the Scaler's namespace.
	URL Address `json:"url"`
	// VHost is the queue's virtual host.
	// +kubebuilder:default="/"
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +optional
	VHost string `json:"vhost,omitempty"`
	// Queue is the queue's name. One replica runs while the queue does not exist, or if a sleep
	// would delete it. Work that is acknowledged before it is finished, as Celery's is by default,
	// cannot be seen, so such consumers need a supplement, or an idleAfter longer than their longest
	// task.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Queue string `json:"queue"`
	// StatisticsInterval is the server's collect_statistics_interval; 5s by default.
	// +optional
	StatisticsInterval *Duration `json:"statisticsInterval,omitempty"`
}

// Refresh is the statistics interval, or RabbitMQ's own default.
func (s RabbitMQSource) Refresh() time.Duration { return s.StatisticsInterval.Or(5 * time.Second) }

// Describe implements System.
func (s RabbitMQSource) Describe() string {
	return fmt.Sprintf("RabbitMQ queue %q", s.Queue)
}

// Traits implements System.
func (s RabbitMQSource) Traits() Traits {
	return Traits{InFlight: true, Arrived: true, Done: true, Refresh: s.Refresh()}
}
