package survey

import (
	"context"
	"fmt"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// DefaultNamespace is where Weir is taken to be if it cannot be found.
const DefaultNamespace = "weir-system"

// renewalWait is more than the time between two renewals of any of Weir's Leases.
const renewalWait = 4 * time.Second

// Liveness says whether a process runs.
type Liveness int

const (
	// Unseen means that the Leases could not be read.
	Unseen Liveness = iota
	// Live means that its Lease is being renewed.
	Live
	// Dead means that its Lease has lapsed, or that it has none.
	Dead
)

// Install is where Weir runs, and which of its processes do.
type Install struct {
	Namespace string
	// ServiceError says why the adapter's Service was not seen there.
	ServiceError error
	// LeaseError says why the processes are Unseen.
	LeaseError error
	// Controller is Unseen too if it has never held a Lease, as when it runs without an election.
	Controller Liveness
	// Adapters holds those that have a Lease.
	Adapters map[string]Liveness
	// adapterAnnotations are those of each one's Lease.
	adapterAnnotations map[string]map[string]string
}

// Missing reports whether Weir is known not to be in the namespace. It may be in another.
func (i Install) Missing() bool { return apierrors.IsNotFound(i.ServiceError) }

// Outage says what keeps every Scaler from working in full, if something is known to.
func (i Install) Outage() (string, bool) {
	switch {
	case i.Missing():
		return fmt.Sprintf("Weir is not in namespace %q, so the figures may be old. Run kubectl weir doctor.", i.Namespace), true
	case i.Controller == Dead:
		return "No controller is running, so nothing wakes or sleeps. Run kubectl weir doctor.", true
	}
	return "", false
}

// Adapter is the state of the named replica.
func (i Install) Adapter(name string) Liveness {
	if state, ok := i.Adapters[name]; ok || i.LeaseError != nil || i.Missing() {
		return state
	}
	return Dead
}

// FindInstall reads Weir's Leases. It looks for the namespace if that is empty.
func FindInstall(ctx context.Context, c client.Client, namespace string) Install {
	if namespace == "" {
		namespace = findNamespace(ctx, c)
	}
	install := Install{Namespace: namespace, Adapters: map[string]Liveness{}, adapterAnnotations: map[string]map[string]string{}}
	install.ServiceError = c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: v1alpha1.AdapterName}, &corev1.Service{})
	// A Lease that looks old may only be from a clock that differs, so it is given time to change.
	firstSeen := map[string]string{}
	_ = wait.PollUntilContextTimeout(ctx, renewalWait/8, renewalWait, true, func(context.Context) (settled bool, _ error) {
		var leases coordinationv1.LeaseList
		if install.LeaseError = c.List(ctx, &leases, client.InNamespace(namespace)); install.LeaseError != nil {
			return true, nil
		}
		settled = true
		for _, lease := range leases.Items {
			if _, seen := firstSeen[lease.Name]; !seen {
				firstSeen[lease.Name] = lease.ResourceVersion
			}
			state := Dead
			if ptr.Deref(lease.Spec.HolderIdentity, "") != "" && (recent(lease.Spec) || lease.ResourceVersion != firstSeen[lease.Name]) {
				state = Live
			}
			switch {
			case lease.Name == v1alpha1.ControllerName:
				install.Controller = state
			case lease.Labels[v1alpha1.AdapterLeaseLabel] != "":
				install.Adapters[lease.Name], install.adapterAnnotations[lease.Name] = state, lease.Annotations
			default:
				continue
			}
			settled = settled && state == Live
		}
		return settled, nil
	}) // Running out of time is how a Lease is found dead.
	return install
}

func recent(lease coordinationv1.LeaseSpec) bool {
	return lease.RenewTime != nil && time.Since(lease.RenewTime.Time).Abs() < time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0))*time.Second
}

// findNamespace is that of the adapter's Service, if there is just one.
func findNamespace(ctx context.Context, c client.Client) string {
	var services corev1.ServiceList
	if c.List(ctx, &services, client.MatchingFields{"metadata.name": v1alpha1.AdapterName}) != nil || len(services.Items) != 1 {
		return DefaultNamespace
	}
	return services.Items[0].Namespace
}
