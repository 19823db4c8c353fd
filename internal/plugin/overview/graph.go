package overview

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/weir-autoscaler/weir/internal/plugin/survey"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/pipeline"
)

// deepestIndent is the depth at which a long chain starts again at the left.
const deepestIndent = 12

// graph is one namespace's Scalers, joined by their downstream edges.
type graph struct {
	stages map[string]*stage
	rows   []string
}

type stage struct {
	survey.Workload
	// blocked says that a full buffer downstream keeps the stage from working.
	blocked           bool
	neighbours        []*stage
	fed, taken, drawn bool
}

func writePipelines(out *strings.Builder, workloads []survey.Workload, options Options) {
	g := newGraph(workloads)
	for _, w := range workloads {
		if len(w.Spec.Downstream) == 0 || g.stages[w.Name].taken {
			continue
		}
		members := g.stages[w.Name].takePipeline()
		if !slices.ContainsFunc(members, func(s *stage) bool { return options.shows(s.Workload) }) {
			continue
		}
		g.rows = nil
		// Stages that nothing feeds come first. What is left then is in a cycle, or further down a long chain.
		for _, fed := range []bool{false, true} {
			for _, s := range members {
				if s.fed == fed && !s.drawn {
					g.drawFrom(s)
				}
			}
		}
		fmt.Fprintf(out, "\nPipeline in %s:\n", w.Namespace)
		var drawing strings.Builder
		table := printers.GetNewTabWriter(&drawing)
		fmt.Fprintln(table, strings.Join(g.rows, "\n"))
		_ = table.Flush() // It writes to memory.
		for line := range strings.Lines(drawing.String()) {
			fmt.Fprintf(out, "  %s\n", strings.TrimRight(line, " \n"))
		}
	}
}

func newGraph(workloads []survey.Workload) *graph {
	stages := make([]pipeline.Stage, len(workloads))
	for i, w := range workloads {
		stages[i] = pipeline.StageOf(w.Scaler, !w.Stale())
	}
	g := &graph{stages: map[string]*stage{}}
	for i, pressure := range pipeline.Pressures(stages) {
		g.stages[workloads[i].Name] = &stage{Workload: workloads[i], blocked: pressure.Full.Known()}
	}
	for _, w := range workloads {
		for _, edge := range w.Spec.Downstream {
			if from, to := g.stages[w.Name], g.stages[edge.Name]; to != nil {
				from.neighbours, to.neighbours, to.fed = append(from.neighbours, to), append(to.neighbours, from), true
			}
		}
	}
	return g
}

// takePipeline returns the stages that are joined to s in either direction.
func (s *stage) takePipeline() []*stage {
	s.taken = true
	members := []*stage{s}
	for i := 0; i < len(members); i++ {
		for _, next := range members[i].neighbours {
			if !next.taken {
				next.taken, members = true, append(members, next)
			}
		}
	}
	return members
}

func (g *graph) drawFrom(root *stage) {
	for starts := []*stage{root}; len(starts) > 0; starts = starts[1:] {
		if s := starts[0]; !s.drawn {
			starts = append(starts, g.draw(s, s.Name, "", 0)...)
		}
	}
}

// draw adds a stage's row and those of all it writes to. It returns the stages that lay too deep.
func (g *graph) draw(s *stage, label, indent string, depth int) (deferred []*stage) {
	s.drawn = true
	g.rows = append(g.rows, strings.Join([]string{label, readyOfReplicas(s.Workload) + " ready", count(s.Status.Pending) + " pending", s.buffer(), s.remark()}, "\t"))
	for i, edge := range s.Spec.Downstream {
		branch, below := "├─▶ ", "│   "
		if i == len(s.Spec.Downstream)-1 {
			branch, below = "└─▶ ", "    "
		}
		label := indent + branch + edge.Name
		if edge.BackPressure == v1alpha1.BackPressureIgnore {
			label += " (drops when full)"
		}
		switch next := g.stages[edge.Name]; {
		case next == nil:
			g.rows = append(g.rows, label+"\tno such Scaler\t\t\t")
		case next.drawn:
			g.rows = append(g.rows, label+"\tsee above\t\t\t")
		case depth == deepestIndent:
			g.rows, deferred = append(g.rows, label+"\tsee below\t\t\t"), append(deferred, next)
		default:
			deferred = append(deferred, g.draw(next, label, indent+below, depth+1)...)
		}
	}
	return deferred
}

func (s *stage) buffer() string {
	fullest := -1.0
	for _, source := range s.Status.Sources {
		if source.BufferUsage != nil {
			fullest = max(fullest, *source.BufferUsage)
		}
	}
	if fullest < 0 {
		return ""
	}
	return fmt.Sprintf("buffer %.0f%%", 100*fullest)
}

// remark marks a bottleneck: a stage that is behind, and has no full buffer downstream to blame.
func (s *stage) remark() string {
	switch hold := s.Status.Hold; {
	case s.Stale():
		return "stale"
	case s.blocked && hold != nil:
		return "held by " + hold.Scaler
	case s.blocked:
		return "blocked downstream"
	}
	var signs []string
	if slices.ContainsFunc(s.Status.Sources, func(source v1alpha1.SourceStatus) bool { return source.BufferFull }) {
		signs = append(signs, "its buffer is full")
	}
	if s.Has(v1alpha1.ConditionStalled, metav1.ConditionTrue) {
		signs = append(signs, "it is stalled")
	}
	if s.Has(v1alpha1.ConditionDeadlineMet, metav1.ConditionFalse) {
		signs = append(signs, "work is late")
	}
	if s.Has(v1alpha1.ConditionLimited, metav1.ConditionTrue) {
		signs = append(signs, "it may not grow")
	}
	if len(signs) == 0 {
		return ""
	}
	return "◀ BOTTLENECK: " + strings.Join(signs, ", ")
}
