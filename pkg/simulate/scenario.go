// Package simulate runs Weir's own signal, policy and decision code against a model of
// queues, pods and the HPA, message by message, on a virtual clock. It is pure.
package simulate

import (
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

// Scenario is one run. The same Scenario always gives the same Result.
type Scenario struct {
	// Arrivals is the messages that reach the first stage in each second.
	Arrivals []int
	// Stages form a chain: each passes its finished messages to the next.
	Stages []Stage
	// MaxWait is the wait up to which a message counts as on time.
	MaxWait time.Duration
	// WarmUp is the time at the start that is played but left out of the Result's totals.
	WarmUp time.Duration
	// HPAPeriod is the time between the HPA's syncs; 15s if 0.
	HPAPeriod time.Duration
	Seed      uint64
	// UntilAsleep runs on until no pod is left, and not only until no message is.
	UntilAsleep bool
	// Record keeps a Sample of each stage for each second.
	Record bool
	// Progress, if set, is called now and then with the totals so far. The run ends
	// early if it returns false.
	Progress func(elapsed time.Duration, stages []Result) bool
}

// Stage is a queue, the pods that work on it, and what scales them.
type Stage struct {
	Workload Workload
	// Scaler has Weir scale the stage. All its sources read the stage's queue, and each gets
	// only the figures that its system would give.
	Scaler *v1alpha1.Scaler
	// Threshold scales it if Scaler is nil.
	Threshold Threshold
}

// Workload describes a stage's queue and pods.
type Workload struct {
	// ServiceTime is the mean time that one message takes. Noise is its standard
	// deviation over that mean: times are log-normal, and heavy-tailed from about 2.
	ServiceTime time.Duration
	Noise       float64
	// Concurrency is the messages that a pod works on at once; 1 if 0.
	Concurrency int
	// Prefetch is the messages that a pod takes beyond those. They wait in that pod, even while
	// others are idle, and go back to the queue when it is told to stop.
	Prefetch int
	// StartupTime is from a pod's creation to Ready. StopTime is how long it lingers
	// after it has been told to stop and has finished what it held.
	StartupTime, StopTime time.Duration
	// StartupNoise is the standard deviation of the start-up time over its mean.
	StartupNoise float64
	// GracePeriod is how long a stopping pod may take before it is killed, and its messages
	// are done again by another. 0 is no limit.
	GracePeriod time.Duration
	// Replicas are Ready from the start.
	Replicas int32
	// Buffer is the pending count at which the stage before blocks; 0 for no limit.
	Buffer int
	// Changes alter the work during the run, in order of time.
	Changes []Change
	// Broker is how the queue looks from outside.
	Broker Broker
}

// Change alters the work from a moment until the next Change.
type Change struct {
	From time.Duration
	// Slowdown multiplies the service time; 1 if 0.
	Slowdown float64
	// MaxThroughput caps the messages a second of all pods together, as a shared
	// database does. At 0 nothing completes.
	MaxThroughput known.Value[float64]
}

// Broker describes the figures that an autoscaler gets. The zero Broker is exact and live.
type Broker struct {
	// Refresh makes them a snapshot that is taken this often.
	Refresh time.Duration
	// CommitEvery makes it a log: completions show only this often, and work in flight
	// cannot be told from waiting work.
	CommitEvery time.Duration
	// Prefetch is the messages that each pod fetches ahead, which count as in flight.
	//
	// Deprecated: it changes only the figures. Workload.Prefetch has the messages really wait in the pods.
	Prefetch int
	// Delay is how late a snapshot can be read. Each is later still by a random part of DelayJitter.
	Delay, DelayJitter time.Duration
	// NoCounters and NoInFlight leave those figures out.
	NoCounters, NoInFlight bool
	// OldestAge adds the age of the oldest waiting message, and Rates the rates of the last 30 seconds.
	OldestAge, Rates bool
}

// Result is what happened in one stage.
type Result struct {
	// Messages reached the stage; Late of them waited longer than MaxWait or were never
	// started, and Completed were finished and passed on.
	Messages, Late, Completed int
	// PodSeconds run from each pod's creation until it is gone. WorkSeconds is the
	// least that the completed work could have taken.
	PodSeconds, WorkSeconds float64
	// Starts counts the pods created.
	Starts int
	// Killed counts the messages that were cut short at the end of a grace period.
	Killed int
	// LateSeconds are those in which work was late, and OnTimeSeconds the others. In so many
	// of each, Weir's DeadlineMet condition was True.
	LateSeconds, LateSecondsClaimed, OnTimeSeconds, OnTimeSecondsClaimed int
	// Abandoned says that Progress ended the run early.
	Abandoned bool
	// StatusWrites counts Weir's writes to the Scaler's status.
	StatusWrites int
	// Status is the last that Weir published.
	Status  v1alpha1.ScalerStatus
	Samples []Sample
}

// Sample is a stage's state at the end of one second.
type Sample struct {
	Arrived, Completed, Pending int
	// Replicas is the count in /scale, and Pods includes those starting and stopping.
	Replicas, Ready, Pods int32
	// LongestWait is that of the messages started in this second or still waiting.
	LongestWait time.Duration
	// Reason is that of Weir's published count.
	Reason string
	// ClaimsOnTime says that Weir's published DeadlineMet condition is True.
	ClaimsOnTime bool
}

// OnTime is the share of messages that were started within MaxWait.
func (r Result) OnTime() float64 {
	if r.Messages == 0 {
		return 1
	}
	return 1 - float64(r.Late)/float64(r.Messages)
}

// Cost is pod-seconds over seconds of work. 1 is the limit.
func (r Result) Cost() float64 {
	if r.WorkSeconds == 0 {
		return 0
	}
	return r.PodSeconds / r.WorkSeconds
}
