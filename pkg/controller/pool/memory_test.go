package pool

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	planner "github.com/weir-autoscaler/weir/pkg/pool"
)

var noon = time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)

func TestAMemberIsLateOnlyWhileItGainsNoPod(t *testing.T) {
	r := &record{granted: 4}
	for _, step := range []struct {
		second  time.Duration
		running int32
		late    bool
	}{{0, 1, false}, {29, 1, false}, {30, 1, true}, {31, 2, false}, {61, 2, true}, {62, 4, false}, {500, 4, false}, {501, 3, false}} {
		if got := r.late(noon.Add(step.second*time.Second), step.running); got != step.late {
			t.Errorf("at second %d with %d pods, late is %t", step.second, step.running, got)
		}
	}
}

func TestOnlyATakeBackThatDidNotHelpEarnsARespite(t *testing.T) {
	for name, c := range map[string]struct {
		want  int32
		then  planner.Grant
		rests bool
	}{
		"the room came":         {4, planner.Grant{Replicas: 2, Share: 2}, false},
		"it is still coming":    {4, planner.Grant{Replicas: 1, Share: 2}, false},
		"it is wanted no more":  {1, planner.Grant{Replicas: 1, Share: 1}, false},
		"other pods went first": {4, planner.Grant{Replicas: 1, Share: 1}, true},
	} {
		r := &record{}
		r.planned(noon, 4, planner.Grant{Replicas: 1, Share: 2})
		if r.planned(noon, c.want, c.then); noon.Before(r.restUntil) != c.rests {
			t.Errorf("%s: it rests until %s", name, r.restUntil)
		}
	}
}

func TestRoomIsNotKeptForGoodForAPodThatDoesNotTakeIt(t *testing.T) {
	s := &planRun{memory: &memory{}}
	starved := []*pod{{ObjectMeta: metav1.ObjectMeta{UID: "a"}}}
	for _, step := range []struct {
		after     time.Duration
		outsiders int
	}{{0, 1}, {reserveFor, 1}, {reserveFor + time.Second, 0}, {reserveFor + ignorePendingFor, 1}} {
		s.now = noon.Add(step.after)
		outsiders := s.outsiders(starved)
		if len(outsiders) != step.outsiders {
			t.Fatalf("after %s the outsiders are %v", step.after, outsiders)
		}
		for range outsiders {
			s.waitingPods["a"].planned(s.now, planner.RoomFree)
		}
	}
}
