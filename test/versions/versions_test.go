// Package versions installs Weir in each documented way on the oldest and the newest Kubernetes that it
// supports, and scales a workload there. It may import Weir's API types and the packages under test.
package versions

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/weir-autoscaler/weir/test/cluster"
	"github.com/weir-autoscaler/weir/test/fixture"
	"github.com/weir-autoscaler/weir/test/programs"
)

func TestMain(m *testing.M) { fixture.Main(m) }

func TestWeirInstallsAndScales(t *testing.T) {
	versions := []string{programs.OldestKubernetes, programs.NewestKubernetes}
	if chosen := os.Getenv("WEIR_KUBERNETES"); chosen != "" {
		versions = []string{chosen}
	}
	for _, version := range versions {
		for way, install := range map[string]func(*fixture.Fixture){"manifests": applyManifests, "chart": installChart} {
			t.Run(version+"/"+way, func(t *testing.T) {
				f := fixture.Private(t, cluster.Options{Kubernetes: version})
				expectServerVersion(f, version)
				install(f)
				// A leader that is starved of CPU exits, and only one controller runs.
				_, err := f.Cluster.RunWeir(t.Context(), cluster.WeirOptions{ControllerArgs: []string{"--leader-elect=false"}})
				f.Check(err)
				f.Kubectl("wait", "--for=condition=Available", "--timeout=2m", "--namespace="+cluster.WeirNamespace, "deployment", "--all")
				// A stored example would have Weir call hosts that are not ours.
				f.Kubectl("apply", "--dry-run=server", "--warnings-as-errors", "--filename=manifests/examples")
				wakeGrowAndSleep(f)
			})
		}
	}
}

func expectServerVersion(f *fixture.Fixture, version string) {
	f.Helper()
	release, err := programs.KubernetesRelease(version)
	f.Check(err)
	server, err := f.Cluster.Clientset.Discovery().ServerVersion()
	f.Check(err)
	if minor := release[:strings.LastIndex(release, ".")+1]; !strings.HasPrefix(server.GitVersion, "v"+minor) {
		f.Fatalf("the API server is %s, want %s", server.GitVersion, release)
	}
}

func applyManifests(f *fixture.Fixture) {
	f.Helper()
	_, err := f.Cluster.Kubectl(f.Context(), "apply", "--warnings-as-errors", "--kustomize=manifests")
	f.Check(err)
}

func installChart(f *fixture.Fixture) {
	f.Helper()
	path, err := programs.Path(f.Context(), "helm")
	f.Check(err)
	helm := exec.CommandContext(f.Context(), path, "install", "weir", "charts/weir", "--namespace="+cluster.WeirNamespace, "--create-namespace")
	helm.Dir, err = cluster.Root()
	f.Check(err)
	home := f.TempDir()
	helm.Env = []string{"HOME=" + home, "KUBECONFIG=" + f.Cluster.Kubeconfig}
	if output, err := helm.CombinedOutput(); err != nil {
		f.Fatalf("helm install: %v\n%s", err, output)
	}
}

// Direct scaling is off, so that the growth is the work of that version's own HPA controller.
func wakeGrowAndSleep(f *fixture.Fixture) {
	f.Helper()
	app := f.NewApp("resize")
	app.Scaler.Spec.DirectScaling = new(false)
	app.Create().AwaitReady()
	app.AwaitAsleep()

	app.HoldAt(1)
	app.AwaitReplicas(1)
	app.HoldAt(4)
	app.AwaitReplicas(4)
	if write := app.Current().Status.Target.LastWrite; write != nil && write.To > 1 {
		f.Errorf("the controller grew the workload, not the HPA: %+v", write)
	}

	app.Release()
	app.AwaitFinished(4 * fixture.PerReplica)
	app.AwaitAsleep()
	app.AwaitReady()
}
