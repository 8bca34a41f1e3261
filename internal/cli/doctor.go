package cli

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/prometheus"
)

func whyCommand() *cobra.Command {
	why := &cobra.Command{
		Use: "why NAMESPACE/NAME | NODE", Short: "Explain why something blocks a drain, stays Pending or does not scale down",
		Example: "  sluice why shop/cart\n  sluice why hpa/shop/cart --from cluster.json",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one NAMESPACE/NAME of a workload, pod, budget or HPA, or a node's name; --context picks the cluster")
			}
			return nil
		},
	}
	consult(why, func(c commands.Consultation, args []string) (commands.Reply, error) {
		return c.Why(why.Context(), args[0])
	})
	return why
}

func doctorCommand() *cobra.Command {
	doctor := &cobra.Command{Use: "doctor [NAMESPACE]", Short: "Run every check, and show what is wrong, worst first", Args: takes(0, 1)}
	only := doctor.Flags().String("only", "", "a finding's code, to list all of those and nothing else")
	namespace := doctor.Flags().StringP("namespace", "n", "", "the namespace, as kubectl takes it")
	consult(doctor, func(c commands.Consultation, args []string) (commands.Reply, error) {
		return c.Doctor(doctor.Context(), cmp.Or(append(args, *namespace)...), *only)
	})
	return doctor
}

// consult gives a command its sources, and prints what it answers.
func consult(cmd *cobra.Command, ask func(commands.Consultation, []string) (commands.Reply, error)) {
	source := sourceFlags(cmd)
	addOutputFlag(cmd)
	url := cmd.Flags().String("prometheus", "", "the URL of a Prometheus that scrapes cAdvisor, for throttling and right-sizing")
	file := cmd.Flags().String("config", "", "the bot's configuration, for the findings that it accepts and its Prometheus")
	name := cmd.Flags().String("cluster", "", "the cluster in --config, if it has several")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := clusterSettings(*file, *name)
		if err != nil {
			return err
		}
		if *url != "" { // The configured token is for the configured server alone.
			settings.Prometheus = config.Prometheus{URL: *url}
		}
		var c commands.Consultation
		c.Sources.Accept = settings.Doctor.Accept
		if c.Sources.Prometheus, err = prometheus.New(settings.Prometheus, http.DefaultTransport); err != nil {
			return err
		}
		if source.from != "" {
			c.Sources.Dump, err = source.read()
		} else {
			c.Sources.Kube, err = source.connect()
		}
		if err != nil {
			return err
		}
		reply, err := ask(c, args)
		if err != nil {
			return err
		}
		return answer(cmd, reply)
	}
}

// clusterSettings returns one cluster of a configuration, or no settings for no file.
func clusterSettings(file, name string) (*config.Cluster, error) {
	if file == "" && name != "" {
		return nil, errors.New("--cluster names a cluster in --config; to pick one from the kubeconfig, give --context")
	} else if file == "" {
		return &config.Cluster{}, nil
	}
	cfg, err := config.Load(file)
	switch {
	case err != nil:
		return nil, err
	case name == "" && len(cfg.Clusters) > 1:
		return nil, errors.New("the configuration has several clusters; name one with --cluster")
	}
	return cfg.Cluster(cmp.Or(name, cfg.Clusters[0].Name))
}
