package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/weir-autoscaler/weir/test/cluster"
	"github.com/weir-autoscaler/weir/test/fixture"
)

const (
	releaseVersion = "v1.2.3-rc.1"
	releasedChart  = "weir-1.2.3-rc.1.tgz"
	inWeirSystem   = "--namespace=" + cluster.WeirNamespace
)

func TestAReleaseInstallsScalesUpgradesAndUninstalls(t *testing.T) {
	f := fixture.Private(t, cluster.Options{})
	sh := unpackRelease(t)
	sh.env = append(sh.env, "KUBECONFIG="+f.Cluster.Kubeconfig)

	sh.run("helm", "install", "weir", releasedChart, inWeirSystem, "--create-namespace")
	expectSameObjects(sh, sh.run("helm", "get", "manifest", "weir", inWeirSystem), sh.read("install.yaml"))
	f.Check(fixture.Contains(sh.read("install.yaml"), "image: registry.example.com:5000/weir:"+releaseVersion+"\n"))
	weir, err := f.Cluster.RunWeir(t.Context(), cluster.WeirOptions{Binary: filepath.Join(sh.dir, "weir")})
	f.Check(err)
	app := scaledByHPAAlone(f, "resize")
	app.HoldAt(3)
	app.AwaitReplicas(3)
	f.Check(fixture.Contains(sh.run("./kubectl-weir", "status", "--namespace="+f.Namespace), "resize"))

	// The next release changes a CRD, and its user makes way for KEDA.
	certificate := func() string {
		return f.Kubectl("get", "secret/weir-adapter-tls", inWeirSystem, `--output=jsonpath={.data.tls\.crt}`)
	}
	before := certificate()
	sh.run("helm", "upgrade", "weir", chartWithShortName(sh, "nextscaler"), inWeirSystem, "--set=metricsAPI=custom")
	f.Check(fixture.Equal(f.Kubectl("get", "crd/scalers.autoscaling.weir.dev", "--output=jsonpath={.spec.names.shortNames[0]}"), "nextscaler"))
	f.Check(fixture.Equal(certificate(), before))
	f.Check(weir.Controllers()[0].Stop())
	_, err = weir.AddController(t.Context(), "--metrics-api=custom", "--issue-certificate=false")
	f.Check(err)
	awaitHolder(f, externalAPI, "")
	awaitMetricType(f, app, autoscalingv2.ObjectMetricSourceType)
	app.HoldAt(5)
	app.AwaitReplicas(5)
	expectAuthorityFromSecret(f)

	sh.run("helm", "uninstall", "weir", inWeirSystem)
	awaitHolder(f, customAPI, "")
	f.Eventually("discovery works", func() error {
		_, _, err := f.Cluster.Clientset.Discovery().ServerGroupsAndResources()
		return err
	})
	app.StaysAt(5, 2*fixture.HPAPeriod)
	expectNoDip(f, app)
	f.Check(fixture.Equal(app.Current().DeletionTimestamp, nil))
	awaitHolder(f, externalAPI, "")
	awaitHolder(f, customAPI, "")
}

// unpackRelease builds a release for this machine, checks it, and returns a shell in its folder.
func unpackRelease(t *testing.T) shell {
	sh := newShell(t, t.TempDir())
	shellInCheckout(t).run("make", "release", "VERSION="+releaseVersion, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "STATIC=false",
		"IMAGE=registry.example.com:5000/weir", "DOWNLOAD_URL=https://example.com/weir", "DIST="+sh.dir)
	files, err := os.ReadDir(sh.dir)
	sh.check(err)
	sum := func(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(sh.read(name)))) }
	for _, file := range files {
		if file.Name() != "checksums.txt" {
			sh.check(fixture.Contains(sh.read("checksums.txt"), sum(file.Name())+"  "+file.Name()+"\n"))
		}
	}

	suffix := fmt.Sprintf("_%s_%s_%s.tar.gz", releaseVersion, runtime.GOOS, runtime.GOARCH)
	sh.check(fixture.Contains(fmt.Sprint(sh.objects(sh.read("weir.yaml"))["Plugin//weir"]), "version:"+releaseVersion,
		"uri:https://example.com/weir/kubectl-weir"+suffix, "sha256:"+sum("kubectl-weir"+suffix), "bin:kubectl-weir", "os:"+runtime.GOOS))
	if runtime.GOOS == "linux" {
		sh.check(fixture.Contains(sh.run("tar", "-xOf", "weir_"+releaseVersion+"_image.tar", "index.json"), "registry.example.com:5000/weir:"+releaseVersion))
	}
	sh.run("tar", "-xzf", "weir"+suffix)
	sh.run("tar", "-xzf", "kubectl-weir"+suffix)
	sh.check(fixture.Contains(sh.run("./weir", "--version"), releaseVersion))
	sh.check(fixture.Contains(sh.run("./kubectl-weir", "--version"), releaseVersion))
	return sh
}

func chartWithShortName(sh shell, name string) string {
	next := newShell(sh.T, sh.TempDir())
	next.run("tar", "-xzf", filepath.Join(sh.dir, releasedChart))
	const crd, plural = "weir/generated/crd/autoscaling.weir.dev_scalers.yaml", "    plural: scalers\n"
	sh.check(os.WriteFile(filepath.Join(next.dir, crd), []byte(strings.Replace(next.read(crd), plural, plural+"    shortNames: ["+name+"]\n", 1)), 0o600))
	return filepath.Join(next.dir, "weir")
}

// expectAuthorityFromSecret plays cert-manager. A controller that issued certificates would
// replace one that its authority did not sign.
func expectAuthorityFromSecret(f *fixture.Fixture) {
	authority := f.Cluster.Config.CAData
	secret := `{apiVersion: v1, kind: Secret, metadata: {name: weir-adapter-tls}, stringData: {ca.crt: %q}}`
	_, err := f.Cluster.KubectlWithInput(f.Context(), "---\n"+fmt.Sprintf(secret, authority), "apply", inWeirSystem, "--filename=-")
	f.Check(err)
	f.Eventually("the APIService trusts that authority alone", func() error {
		service, err := getAPIService(f, customAPI)
		return errors.Join(err, fixture.Equal(string(service.Spec.CABundle), string(authority)))
	})
}

func TestAReleaseRefusesBadSettingsBeforeItBuilds(t *testing.T) {
	t.Parallel()
	sh := shellInCheckout(t)
	for setting, want := range map[string]string{
		"VERSION=": "VERSION=v0.1.0", "VERSION=1.0": "VERSION=v0.1.0", "IMAGE=weir:v1": "no tag", "PLATFORMS=windows/amd64": "windows/amd64", "DIST=docs": "not empty",
	} {
		_, err := sh.try("make", "release", "VERSION=v1.0.0", "DIST="+t.TempDir(), setting)
		_, printed, _ := strings.Cut(fmt.Sprint(err), "\n")
		sh.check(fixture.Contains(printed, want))
	}
}

func TestGoModHasNothingThatGoInstallRefuses(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(shellInCheckout(t).read("go.mod")) {
		if strings.HasPrefix(line, "replace") || strings.HasPrefix(line, "exclude") {
			t.Errorf("go.mod has %q", line)
		}
	}
}
