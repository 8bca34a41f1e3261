// Package controlplane runs a real Kubernetes control plane on loopback: etcd,
// the API server, the controller manager and the scheduler, with no kubelet.
package controlplane

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/sluice/sluice/internal/sandbox/kube"
)

// BinEnv names the variable that holds the directory of the programs.
const BinEnv = "SLUICE_TOOLS"

// Plane is a running control plane.
type Plane struct {
	*kube.Client
	// KubeconfigFile is an administrator's kubeconfig.
	KubeconfigFile string
	// Etcd is the URL of the API server's etcd.
	Etcd string

	dir       string
	processes []*exec.Cmd
}

// Start starts a whole control plane, with its files in dir.
func Start(ctx context.Context, dir string) (*Plane, error) {
	p, err := StartAPIServer(ctx, dir)
	if err != nil {
		return nil, err
	}
	common := []string{"--kubeconfig", p.KubeconfigFile, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"}
	// With no kubelets, the node lifecycle controller would declare every node dead.
	err = errors.Join(p.run("kube-scheduler", common...), p.run("kube-controller-manager", append(common,
		"--controllers=*,-node-lifecycle-controller,-persistentvolume-attach-detach-controller",
		"--horizontal-pod-autoscaler-sync-period=2s", "--pvclaimbinder-sync-period=1s")...))
	if err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

// StartAPIServer starts etcd and the API server alone.
func StartAPIServer(ctx context.Context, dir string) (*Plane, error) {
	p := &Plane{dir: dir, KubeconfigFile: filepath.Join(dir, "admin.kubeconfig")}
	if err := p.start(ctx); err != nil {
		p.Stop()
		return nil, fmt.Errorf("start the control plane (logs in %s): %w", dir, err)
	}
	return p, nil
}

func (p *Plane) start(ctx context.Context) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	if err := p.credentials("https://127.0.0.1:" + ports[0]); err != nil {
		return err
	}
	etcd, peer := "http://127.0.0.1:"+ports[1], "http://127.0.0.1:"+ports[2]
	p.Etcd = etcd
	err = errors.Join(
		p.run("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--quota-backend-bytes=8000000000", "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer),
		p.run("kube-apiserver", "--etcd-servers", etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port", ports[0],
			"--endpoint-reconciler-type=none", "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv",
			"--authorization-mode=RBAC", "--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key",
			"--service-account-issuer=https://127.0.0.1", "--service-cluster-ip-range=10.0.0.0/16",
			"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"))
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, false, func(ctx context.Context) (bool, error) {
		return p.Do(ctx, http.MethodGet, "/readyz", nil, nil) == nil, nil
	})
}

func (p *Plane) credentials(url string) error {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	signing, err := keyutil.MakeEllipticPrivateKeyPEM()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	p.Client = &kube.Client{URL: url, Token: rand.Text(), CA: chain, HTTP: &http.Client{Transport: transport}}
	for name, content := range map[string][]byte{
		"tls.crt": chain, "tls.key": key, "sa.key": signing, filepath.Base(p.KubeconfigFile): p.Kubeconfig(),
		"tokens.csv": []byte(p.Token + ",admin,admin,system:masters\n"),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(p.dir, name), content, 0o600))
	}
	return err
}

// Tool returns the path of a program that make tools installs, such as kubectl.
func Tool(name string) string { return filepath.Join(os.Getenv(BinEnv), name) }

func (p *Plane) run(name string, args ...string) error {
	log, err := os.Create(filepath.Join(p.dir, name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(Tool(name), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w; make e2e installs it and sets %s", err, BinEnv)
	}
	p.processes = append(p.processes, cmd)
	return nil
}

// Stop kills the programs.
func (p *Plane) Stop() {
	for _, cmd := range p.processes {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

func freePorts(n int) ([]string, error) {
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // Held until all are chosen, so that they differ.
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
