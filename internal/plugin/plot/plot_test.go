package plot

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/simulate"
)

type drawing struct {
	Texts []string `xml:"text"`
	Lines []struct {
		Points string `xml:"points,attr"`
	} `xml:"polyline"`
}

func TestNamesStayTextAndAPeakSurvivesThinning(t *testing.T) {
	const name = `</text><script>alert("x")</script>`
	day := make([]simulate.Sample, 86400)
	day[40001].Arrived = 100
	var got drawing
	if err := xml.Unmarshal([]byte(SVG(30*time.Second, Run{name, day})), &got); err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(got.Texts, name) {
		t.Errorf("the name is not among the texts %q", got.Texts)
	}
	// The first panel's top is at 44.
	if points := strings.Fields(got.Lines[0].Points); len(points) > mostPoints || !strings.Contains(got.Lines[0].Points, ",44 ") {
		t.Errorf("want the peak among at most %d points, got %d: %v", mostPoints, len(points), points)
	}
}

func TestAnEmptyRunIsAnEmptyDrawing(t *testing.T) {
	var got drawing
	if err := xml.Unmarshal([]byte(SVG(time.Second, Run{Name: "none"})), &got); err != nil || len(got.Lines) != 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}
