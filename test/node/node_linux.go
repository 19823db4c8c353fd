package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/weir-autoscaler/weir/test/certs"
	"github.com/weir-autoscaler/weir/test/process"
	"github.com/weir-autoscaler/weir/test/programs"
)

// The files under etc have these too, and the pods' addresses, 10.2.0.0/24.
const (
	nodeName    = "node"
	nodeIP      = "10.0.0.1"
	serviceCIDR = "10.1.0.0/24"
	apiService  = "10.1.0.1"
	kubeFolder  = "/etc/kubernetes/"
)

// node is a control plane, a kubelet with containerd, kube-proxy and CoreDNS, in one sandbox.
type node struct {
	*sandbox
	// dir holds the logs, and the files of the tools that run outside.
	dir     string
	config  *rest.Config
	servers []*process.Process
}

// installNode gets the node's programs into the cache, and says where each goes on the node.
func installNode(ctx context.Context) ([]bind, error) {
	if err := checkMachine(); err != nil {
		return nil, err
	}
	root, err := programs.NodeRoot(ctx)
	if err != nil {
		return nil, err
	}
	binds := []bind{{filepath.Join(root, "usr"), "/usr"}}
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "coredns"} {
		path, err := programs.PathFor(ctx, name, programs.NewestKubernetes)
		if err != nil {
			return nil, err
		}
		binds = append(binds, bind{path, programFolder + "/" + name})
	}
	return binds, nil
}

// startNode returns once every server runs and containerd has the images, which are OCI archives.
func startNode(ctx context.Context, dir string, binds []bind, images ...string) (*node, error) {
	s, err := startSandbox(binds)
	if err != nil {
		return nil, err
	}
	n := &node{sandbox: s, dir: dir}
	for _, step := range []func(context.Context) error{
		n.connect, n.writeCredentials, n.startControlPlane, func(ctx context.Context) error { return n.startContainers(ctx, images) },
	} {
		if err := step(ctx); err != nil {
			n.stop()
			return nil, err
		}
	}
	return n, nil
}

// connect gives the node an address, and no default route. Services need a route only so that their packets reach iptables.
func (s *sandbox) connect(ctx context.Context) error {
	const script = "link set lo up\naddress add " + nodeIP + "/32 dev lo\nroute add " + serviceCIDR + " dev lo src " + nodeIP + "\n"
	if _, err := s.run(ctx, strings.NewReader(script), "ip", "-batch", "-"); err != nil {
		return err
	}
	if _, err := s.run(ctx, strings.NewReader("link add probe type veth peer name peer\nlink delete probe\n"), "ip", "-batch", "-"); err != nil {
		return fmt.Errorf("pods need the kernel's veth module: %w", err)
	}
	if _, err := s.run(ctx, nil, "iptables", "--table", "nat", "--list", "--numeric"); err != nil {
		return fmt.Errorf("kube-proxy needs the kernel's nf_tables, nft_compat and NAT modules: %w", err)
	}
	return nil
}

func (n *node) writeCredentials(ctx context.Context) error {
	serving, key, err := cert.GenerateSelfSignedCertKey(nodeIP, []net.IP{net.ParseIP(apiService)}, nil)
	if err != nil {
		return err
	}
	frontProxy, err := certs.New(filepath.Join(n.dir, "front-proxy"))
	if err != nil {
		return err
	}
	files := map[string]string{
		"serving.crt": string(serving), "serving.key": string(key),
		"front-proxy-ca.crt": frontProxy.CA, "front-proxy.crt": frontProxy.Certificate, "front-proxy.key": frontProxy.Key,
	}
	for name, identity := range map[string]string{
		"admin": "admin,1,system:masters", "controller-manager": "system:kube-controller-manager,2", "scheduler": "system:kube-scheduler,3",
	} {
		token := rand.Text()
		files["tokens.csv"] += token + "," + identity + "\n"
		kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{nodeName: {Server: "https://" + nodeIP + ":6443", CertificateAuthorityData: serving}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
			Contexts:       map[string]*clientcmdapi.Context{"default": {Cluster: nodeName, AuthInfo: name}},
			CurrentContext: "default",
		})
		if err != nil {
			return err
		}
		files[name+".kubeconfig"] = string(kubeconfig)
	}
	for name, content := range files {
		if err := n.write(ctx, kubeFolder+name, content); err != nil {
			return err
		}
	}
	admin := []byte(files["admin.kubeconfig"])
	if n.config, err = clientcmd.RESTConfigFromKubeConfig(admin); err != nil {
		return err
	}
	n.config.Dial, n.config.QPS = n.dial, -1
	n.config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	return os.WriteFile(filepath.Join(n.dir, "kubeconfig"), admin, 0o600)
}

func (n *node) startControlPlane(ctx context.Context) error {
	api, err := rest.HTTPClientFor(n.config)
	if err != nil {
		return err
	}
	if err := n.serve(ctx, nil, "etcd", "--data-dir=/var/lib/etcd"); err != nil {
		return err
	}
	err = n.serve(ctx, process.Answers(api, n.config.Host+"/readyz"), "kube-apiserver",
		"--etcd-servers=http://127.0.0.1:2379", "--advertise-address="+nodeIP, "--service-cluster-ip-range="+serviceCIDR,
		"--tls-cert-file="+kubeFolder+"serving.crt", "--tls-private-key-file="+kubeFolder+"serving.key",
		"--client-ca-file="+kubeFolder+"serving.crt", "--token-auth-file="+kubeFolder+"tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+kubeFolder+"serving.key", "--service-account-signing-key-file="+kubeFolder+"serving.key",
		"--requestheader-client-ca-file="+kubeFolder+"front-proxy-ca.crt", "--requestheader-allowed-names="+certs.ServerName,
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group", "--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file="+kubeFolder+"front-proxy.crt", "--proxy-client-key-file="+kubeFolder+"front-proxy.key",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement")
	if err != nil {
		return err
	}
	return errors.Join(
		n.serve(ctx, nil, "kube-scheduler", "--kubeconfig="+kubeFolder+"scheduler.kubeconfig", "--leader-elect=false", "--secure-port=0"),
		n.serve(ctx, nil, "kube-controller-manager", "--kubeconfig="+kubeFolder+"controller-manager.kubeconfig", "--leader-elect=false", "--secure-port=0",
			"--use-service-account-credentials", "--root-ca-file="+kubeFolder+"serving.crt", "--horizontal-pod-autoscaler-sync-period=5s"))
}

func (n *node) startContainers(ctx context.Context, images []string) error {
	answers := func(ctx context.Context) error {
		_, err := n.run(ctx, nil, "ctr", "version")
		return err
	}
	if err := n.serve(ctx, answers, "containerd"); err != nil {
		return err
	}
	for _, path := range images {
		archive, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = n.run(ctx, archive, "ctr", "--namespace=k8s.io", "images", "import", "--snapshotter=native", "-")
		if err := errors.Join(err, archive.Close()); err != nil {
			return err
		}
	}
	resolves := func(ctx context.Context) error {
		_, err := n.run(ctx, nil, "busybox", "nslookup", "-type=a", "kubernetes.default.svc.cluster.local", nodeIP)
		return err
	}
	registered := func(ctx context.Context) error {
		_, err := n.tool(ctx, "", "kubectl", "wait", "--for=condition=Ready", "--timeout=5s", "node/"+nodeName)
		return err
	}
	routes := func(ctx context.Context) error {
		conn, err := n.dial(ctx, "tcp", apiService+":443")
		if err != nil {
			return err
		}
		return conn.Close()
	}
	if err := n.serve(ctx, registered, "kubelet", "--config="+kubeFolder+"kubelet.yaml", "--kubeconfig="+kubeFolder+"admin.kubeconfig", "--node-ip="+nodeIP); err != nil {
		return err
	}
	return errors.Join(
		n.serve(ctx, routes, "kube-proxy", "--config="+kubeFolder+"kube-proxy.yaml"),
		n.serve(ctx, resolves, "coredns", "-conf="+kubeFolder+"Corefile"))
}

// serve starts a server, which ends with the sandbox.
func (n *node) serve(ctx context.Context, ready func(context.Context) error, command ...string) error {
	server, err := process.Start(ctx, process.Spec{Path: "env", Args: n.enter(command...), Log: filepath.Join(n.dir, command[0]+".log"), Ready: ready})
	if err != nil {
		return fmt.Errorf("starting %s: %w", command[0], err)
	}
	n.servers = append(n.servers, server)
	return nil
}

func (n *node) stop() {
	n.sandbox.stop()
	for _, server := range n.servers {
		server.Kill()
	}
}

// tool runs kubectl or helm as the administrator, with the machine's files and the node's network.
func (n *node) tool(ctx context.Context, input, name string, args ...string) (string, error) {
	path, err := programs.PathFor(ctx, name, programs.NewestKubernetes)
	if err != nil {
		return "", err
	}
	command := exec.CommandContext(ctx, "nsenter", append([]string{"--net=" + n.proc("ns/net"), path}, args...)...)
	command.Env = []string{"HOME=" + n.dir, "KUBECONFIG=" + filepath.Join(n.dir, "kubeconfig")}
	command.Stdin = strings.NewReader(input)
	return outputOf(command)
}
