package main

import (
	"time"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/simulate"
)

const busyReplicas = 10

// row is one kind of workload.
type row struct {
	name            string
	arrivals        trace.Trace
	warmUp, maxWait time.Duration
	maxReplicas     int32
	workload        simulate.Workload
	// told is what Weir gets besides maxWait.
	told v1alpha1.DeadlinePolicy
	seed uint64
	// baselineOf, if set, names an earlier row in which a threshold sees the same.
	baselineOf string
}

// rows lists the workloads. Each is the usual one, but for what its name says.
func rows(days, bursts trace.Trace, seed uint64) []row {
	const second, minute, hour = time.Second, time.Minute, time.Hour
	var all []row
	add := func(name string, changes ...func(*row)) {
		r := row{
			name: name, arrivals: days.First(30 * hour), warmUp: 6 * hour, maxWait: 30 * second, maxReplicas: 200, seed: seed,
			workload: simulate.Workload{ServiceTime: 200 * time.Millisecond, Noise: 0.5, StartupTime: 10 * second, StopTime: second},
		}
		for _, change := range changes {
			change(&r)
		}
		perSecond := busyReplicas / r.workload.ServiceTime.Seconds()
		r.arrivals = r.arrivals.Scale(perSecond * float64(len(r.arrivals)) / float64(r.arrivals.Total()))
		all = append(all, r)
	}
	times := func(startup, maxWait time.Duration) func(*row) {
		return func(r *row) { r.workload.StartupTime, r.maxWait = startup, maxWait }
	}
	batches := func(period, length, warmUp time.Duration) func(*row) {
		return func(r *row) { r.arrivals, r.warmUp, r.maxReplicas = trace.Batches(seed, length, period), warmUp, 500 }
	}
	sees := func(broker simulate.Broker) func(*row) { return func(r *row) { r.workload.Broker = broker } }
	takes := func(serviceTime time.Duration, noise float64) func(*row) {
		return func(r *row) { r.workload.ServiceTime, r.workload.Noise = serviceTime, noise }
	}
	prefetches := func(count int) func(*row) {
		return func(r *row) { r.workload.Prefetch, r.told.Concurrency = count, new(int32(1)) }
	}

	add("Start-up 60 s", times(60*second, 30*second))
	add("Start-up 180 s, maxWait 60 s", times(180*second, minute))
	add("Start-up 600 s, maxWait 60 s", times(600*second, minute))
	add("Start-up 180 s, maxWait 5 min", times(180*second, 5*minute))
	add("Start-up 600 s, maxWait 15 min", times(600*second, 15*minute))
	add("A batch every 15 min; start-up 60 s, maxWait 2 min", batches(15*minute, 6*hour, hour), times(60*second, 2*minute))
	add("The same; start-up 180 s, maxWait 60 s", batches(15*minute, 6*hour, hour), times(180*second, minute))
	add("A batch every hour; start-up 180 s, maxWait 5 min", batches(hour, 12*hour, 4*hour), times(180*second, 5*minute))
	add("A sample every 60 s, 60 to 180 s late; maxWait 5 min", sees(simulate.Broker{Refresh: minute, Delay: minute, DelayJitter: 2 * minute}), times(10*second, 5*minute))
	const noCounters, onlyWaiting = "No counters: waiting and in flight", "Only waiting"
	like := func(name string) func(*row) { return func(r *row) { r.baselineOf = name } }
	add(noCounters, sees(simulate.Broker{NoCounters: true}))
	add("The same, told a rate 3 times too high", sees(simulate.Broker{NoCounters: true}), like(noCounters), func(r *row) { r.told.ReplicaRate = new(15.0) })
	add(onlyWaiting, sees(simulate.Broker{NoCounters: true, NoInFlight: true}))
	add("Waiting and the oldest age", sees(simulate.Broker{NoCounters: true, NoInFlight: true, OldestAge: true}), like(onlyWaiting))
	add("Waiting and rates", sees(simulate.Broker{NoCounters: true, NoInFlight: true, Rates: true}), like(onlyWaiting))
	add("Messages of 30 s, prefetching 10; maxWait 2 min", takes(30*second, 0.5), prefetches(10), times(10*second, 2*minute))
	add("Messages of 1 s, prefetching 250", takes(second, 0.5), prefetches(250), func(r *row) { r.arrivals = days.First(14 * hour) })
	add("Messages of 30 s, deviation 90 s", takes(30*second, 3))
	add("Bursts; start-up 25 s", times(25*second, 30*second), func(r *row) { r.arrivals, r.warmUp = bursts, 0 })
	return all
}

func (r row) scenario(stage simulate.Stage) simulate.Scenario {
	stage.Workload = r.workload
	return simulate.Scenario{Arrivals: r.arrivals, Stages: []simulate.Stage{stage}, MaxWait: r.maxWait, WarmUp: r.warmUp, Seed: r.seed}
}

func (r row) underWeir() simulate.Result {
	deadline := r.told
	deadline.MaxWait = v1alpha1.NewDuration(r.maxWait)
	scaler := &v1alpha1.Scaler{Spec: v1alpha1.ScalerSpec{
		MaxReplicas: r.maxReplicas, Sources: []v1alpha1.Source{{Name: "main", Policy: v1alpha1.Policy{Deadline: &deadline}}},
	}}
	return simulate.Run(r.scenario(simulate.Stage{Scaler: scaler}))[0]
}
