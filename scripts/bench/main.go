// Command bench measures Earshot's binaries beside other ways to do their job, from a gateway frame to
// a verified webhook. docs/performance.md gives the method. It needs Linux, Node and a Postgres server.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	measures     []string
	earshot      string // the contestant of the measures that take only one
	rounds       int
	paced, burst int
	soak         time.Duration
	chart        string
}

var measures = map[string]func(context.Context, *lab, *report) error{
	"race": race, "idle": idle, "scale": scale, "crowd": crowd, "noise": noise, "backlog": backlog, "soak": soak,
	"replies": replies, "reactions": reactions, "runner": runner,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	o, err := parse()
	if err == nil {
		err = run(ctx, o, &report{out: os.Stdout})
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parse() (o options, err error) {
	only := flag.String("only", "race,idle,scale,crowd,noise,replies,reactions,runner", "the `measures` to take; there are also backlog and soak")
	store := flag.String("store", "sqlite", "sqlite or postgres: the store of every measure but race and idle, which take both")
	flag.IntVar(&o.rounds, "rounds", 5, "how often each contestant is measured")
	flag.IntVar(&o.paced, "paced", 50, "the paced events in one round")
	flag.IntVar(&o.burst, "burst", 5000, "the events in one burst")
	flag.DurationVar(&o.soak, "soak", 10*time.Minute, "the length of the soak")
	flag.StringVar(&o.chart, "chart", "", "write a chart to this SVG `file`")
	flag.Parse()
	o.measures = strings.Split(*only, ",")
	for _, name := range o.measures {
		if measures[name] == nil {
			return o, fmt.Errorf("there is no measure %q; see -help", name)
		}
	}
	if o.chart != "" && (!slices.Contains(o.measures, "race") || !slices.Contains(o.measures, "idle")) {
		return o, errors.New("-chart needs the measures race and idle")
	}
	if o.earshot = map[string]string{"sqlite": onSQLite, "postgres": onPostgres}[*store]; o.earshot == "" {
		return o, fmt.Errorf("-store is sqlite or postgres, not %q", *store)
	}
	if min(o.rounds, o.paced, o.burst) < 1 || o.soak < time.Second {
		return o, errors.New("-rounds, -paced and -burst must be 1 or more, and -soak 1s or more")
	}
	return o, nil
}

// run fails if an event is lost, or if Earshot repeats or reorders one. A missed target is only reported.
func run(ctx context.Context, o options, r *report) error {
	if runtime.GOOS != "linux" {
		return errors.New("this runs on Linux only: it reads memory and CPU time from /proc")
	}
	debug.SetGCPercent(800) // a receiver that helps the collector keeps an ordered sender waiting
	l, err := openLab(ctx, o)
	defer l.close()
	if err != nil {
		return err
	}
	began := time.Now()
	wantedBefore, stolenBefore, err := ticks()
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(r.out, "%d cores, %s. A figure with a range is the median of %d rounds.\n", runtime.NumCPU(), runtime.Version(), o.rounds)
	for _, name := range o.measures {
		limited, cancel := context.WithTimeout(ctx, o.soak+time.Duration(o.rounds+1)*patience)
		err := errors.Join(measures[name](limited, l, r), l.dismiss())
		if cancel(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	r.conclude(l.accounts)
	wanted, stolen, err := ticks()
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(r.out, "\nThis took %s. A hypervisor withheld %.0f%% of the CPU time that was asked for.\n",
		time.Since(began).Round(time.Second), 100*(stolen-stolenBefore)/(wanted-wantedBefore))
	if o.chart == "" {
		return nil
	}
	return writeChart(o.chart, r.tables)
}
