package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-autoscaler/weir/test/fixture"
	"github.com/weir-autoscaler/weir/test/programs"
)

func TestTheWorkflowPassesActionlint(t *testing.T) {
	t.Parallel()
	sh := shellInCheckout(t)
	actionlint, err := programs.Path(t.Context(), "actionlint")
	sh.check(err)
	const workflow = ".github/workflows/ci.yaml"
	sh.run(actionlint, workflow)

	_, err = sh.try(actionlint, sh.scratch(strings.Replace(sh.read(workflow), "needs: test", "needs: tset", 1)))
	sh.check(fixture.Contains(fmt.Sprint(err), `"tset"`))
}
