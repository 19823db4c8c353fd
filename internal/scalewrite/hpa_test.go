package scalewrite

import "testing"

func TestHPABounds(t *testing.T) {
	for name, c := range map[string]struct {
		scene
		lowest, highest int32
	}{
		"never below 1":                      {sceneOf(0, 0), 1, 50},
		"a schedule":                         {sceneOf(5, 5).scheduled(atEight, 4, 80).stale(600), 4, 80},
		"a schedule's zero":                  {sceneOf(5, 5).scheduled(atEight, 0, 0), 1, 1},
		"paused":                             {sceneOf(7, 20).paused("true").stale(600), 7, 7},
		"paused up":                          {sceneOf(7, 20).paused("up"), 1, 7},
		"paused up beats the minimum":        {sceneOf(7, 20).paused("up").minimum(9), 7, 7},
		"paused down beats a hold":           {sceneOf(7, 3).paused("down").held(3, true), 7, 7},
		"paused at a count":                  {sceneOf(7, 20).paused("3").minimum(5), 3, 3},
		"paused asleep admits a manual wake": {sceneOf(0, 0).paused("true"), 1, 50},
		"a bad pause pins":                   {sceneOf(7, 20).paused("maybe"), 7, 7},
		"a bad schedule pins":                {sceneOf(70, 20).scheduled("soon", 1, 5), 70, 70},
		"a hold":                             {sceneOf(7, 6).held(6, true).userMetric(), 1, 6},
		"the minimum beats a hold":           {sceneOf(7, 6).held(2, true).minimum(4), 4, 4},
		"a stale hold lowers nothing":        {sceneOf(7, 6).held(6, true).stale(0), 1, 7},
		"a stale hold doubles":               {sceneOf(6, 6).held(6, false).stale(20), 1, 24},
		"a stale hold goes":                  {sceneOf(6, 6).held(6, false).stale(1e6), 1, 50},
		"fallback":                           {sceneOf(1, 1).fallback(3).stale(60), 3, 50},
		"fallback too soon":                  {sceneOf(1, 1).fallback(3).stale(59), 1, 50},
		"a rollout":                          {sceneOf(40, 40).rolling(), 1, 40},
		"a rollout admits an increase":       {sceneOf(40, 43).rolling(), 1, 43},
		"a rollout hastens no decrease":      {sceneOf(40, 10).rolling().userBehavior(), 1, 40},
		"a rollout with the user's metric":   {sceneOf(40, 40).rolling().userMetric(), 1, 50},
		"pods lag an increase in the band":   {sceneOf(22, 22).pods(20).userMetric(), 22, 50},
		"pods lag a decrease in the band":    {sceneOf(18, 18).pods(20), 1, 18},
		"pods lag outside the band":          {sceneOf(22, 22).pods(19), 1, 50},
		"pods have caught up":                {sceneOf(22, 22).pods(22), 1, 50},
		"a hold beats lagging pods":          {sceneOf(22, 22).pods(20).held(21, false), 21, 21},
		"a rollout with no band":             {sceneOf(40, 40).rolling().hpa(HPA{Generated: true, Exact: true}), 1, 50},
		"a rollout with no adapter":          {sceneOf(40, 40).rolling().stale(1), 1, 50},
	} {
		if lowest, highest := HPABounds(c.Situation); lowest != c.lowest || highest != c.highest {
			t.Errorf("%s: got %d to %d, want %d to %d", name, lowest, highest, c.lowest, c.highest)
		}
	}
}
