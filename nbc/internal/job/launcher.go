package job

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/rondo-hpc/rondo/internal/blame"
)

// maxRanks is far beyond what a star serves well. It only keeps a mistyped size
// from exhausting memory.
const maxRanks = 1 << 20

// launch is what a launcher's environment says about this process.
type launch struct {
	name       string
	rank, size int
	// id tells this job from others that have the same secret.
	id string
	// oneHost says that all ranks are on this host. If not, addr is rank 0's.
	oneHost bool
	addr    string
	secret  []byte
	// pmiAt is the descriptor or HOST:PORT of the launcher's PMI server, and
	// pmiID is this process's name at a port.
	pmiAt, pmiID string
	// blameAt is where `rondo run` listens for the cause of a failure.
	blameAt string
}

// environment looks up a variable, as os.Getenv does.
type environment func(string) string

// get drops the spaces and line ends that templates and env files leave.
func (e environment) get(name string) string { return strings.TrimSpace(e(name)) }

func (e environment) has(name string) bool { return e.get(name) != "" }

// same reports whether two variables are set to one value.
func (e environment) same(a, b string) bool { return e.has(a) && e.get(a) == e.get(b) }

// detect returns nil if no launcher started this process. Launchers nest, as
// mpirun does in a Slurm step, so those that are usually inner come first.
func detect(env environment) (*launch, error) {
	l := &launch{addr: env.get("RONDO_ADDR")}
	var rankVar, sizeVar string
	var ids []string
	switch {
	case env.has("RONDO_RANK"):
		l.name, rankVar, sizeVar = "RONDO_RANK", "RONDO_RANK", "RONDO_SIZE"
		if l.blameAt = env.get(blame.Variable); l.blameAt != "" {
			l.name = "rondo run"
		}
	case env.has("TORCHELASTIC_RUN_ID"):
		l.name, rankVar, sizeVar = "torchrun", "RANK", "WORLD_SIZE"
		l.oneHost = env.same("LOCAL_WORLD_SIZE", sizeVar)
		ids = []string{"TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_PORT"}
	case env.has("OMPI_COMM_WORLD_RANK"):
		l.name, rankVar, sizeVar = "Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"
		l.oneHost = env.same("OMPI_COMM_WORLD_LOCAL_SIZE", sizeVar)
		ids = []string{"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}
	case env.has("PMI_FD"), env.has("PMI_PORT"):
		l.name, l.pmiAt = "a PMI launcher", cmp.Or(env.get("PMI_FD"), env.get("PMI_PORT"))
		if env.has("PMI_FD") {
			rankVar, sizeVar = "PMI_RANK", "PMI_SIZE"
		} else if l.pmiID = env.get("PMI_ID"); l.pmiID == "" {
			return nil, errors.New("PMI_PORT is set, but PMI_ID is not")
		}
		ids = []string{"PMI_JOBID"}
	case env.has("SLURM_STEP_NUM_TASKS"): // A batch script has SLURM_PROCID too, but is not a step.
		l.name, rankVar, sizeVar = "srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"
		l.oneHost = env.get("SLURM_STEP_NUM_NODES") == "1"
		l.addr = cmp.Or(l.addr, slurmAddr(env))
		ids = []string{"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"}
	case env.has("JOB_COMPLETION_INDEX"):
		l.name, rankVar, sizeVar = "Kubernetes", "JOB_COMPLETION_INDEX", "RONDO_SIZE"
	default:
		for _, name := range []string{"RONDO_SIZE", "RONDO_ADDR", "PMI_RANK", "PMIX_RANK"} {
			if env.has(name) {
				return nil, fmt.Errorf("%s is set, but not by a launcher that Rondo can join: "+
					"set RONDO_RANK, RONDO_SIZE and RONDO_ADDR on every rank", name)
			}
		}
		return nil, nil
	}
	for _, name := range append(ids, "RONDO_JOB") {
		l.id += strconv.Quote(env.get(name))
	}
	if err := l.complete(env, rankVar, sizeVar); err != nil {
		return nil, fmt.Errorf("launched by %s: %w", l.name, err)
	}
	return l, nil
}

// complete reads what all launchers have in common.
func (l *launch) complete(env environment, rankVar, sizeVar string) (err error) {
	if rankVar != "" {
		if l.size, err = number(sizeVar, env.get(sizeVar), 1, maxRanks); err != nil {
			return err
		}
		if l.rank, err = number(rankVar, env.get(rankVar), 0, l.size-1); err != nil {
			return err
		}
	}
	if l.pmiAt != "" {
		return nil
	}
	if l.addr != "" {
		if err := checkAddr(l.addr); err != nil {
			return err
		}
	}
	l.secret, err = readSecret(env)
	return err
}

func number(name, text string, least, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%s is %q, but must be a number from %d to %d", name, text, least, most)
	}
	return n, nil
}

// slurmAddr returns the step's first node, with a port that Slurm reserved or
// else one that the step's number picks from below the ephemeral range.
func slurmAddr(env environment) string {
	host := firstHost(env.get("SLURM_STEP_NODELIST"))
	if host == "" {
		return ""
	}
	port := firstOfRanges(env.get("SLURM_STEP_RESV_PORTS"))
	if port == "" {
		jobID, _ := strconv.ParseUint(env.get("SLURM_JOB_ID"), 10, 64)
		stepID, _ := strconv.ParseUint(env.get("SLURM_STEP_ID"), 10, 64)
		port = strconv.FormatUint(20000+(jobID*101+stepID)%10000, 10)
	}
	return net.JoinHostPort(host, port)
}

// firstHost returns the first name of a list such as "r[1-2]n[07,09],login".
func firstHost(list string) string {
	var host string
	for {
		i := strings.IndexAny(list, ",[")
		if i < 0 {
			return host + list
		}
		if list[i] == ',' {
			return host + list[:i]
		}
		ranges, rest, _ := strings.Cut(list[i+1:], "]")
		host, list = host+list[:i]+firstOfRanges(ranges), rest
	}
}

// firstOfRanges returns the first number of a list such as "07-09,12".
func firstOfRanges(ranges string) string {
	return ranges[:strings.IndexAny(ranges+",", ",-")]
}
