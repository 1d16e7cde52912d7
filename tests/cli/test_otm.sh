# shellcheck shell=bash
# otm from the outside: a user's files, the files that come back, and steering.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

otm() { lathe run "otm.$1" "${@:2}" --json; }
edges_of() { tail -n +2 "$1/edges.csv" | cut -d, -f1,2 | sort; }
small_table() { otm simulate nodes=5 rows=150 missing=0.2 seed=2 out=sim >/dev/null; }

# A chain a -> b -> c under awkward names, with a copy of b, a constant and gaps.
awkward_table() {
    awk 'function noise() { state = state * 16807 % 2147483647; return 3.4 * (state / 2147483647 - 0.5) }
    BEGIN {
        state = 12345
        print "id,\"a, \"\"b\"\"\",温度,copy,flat,=x<&>,note"
        for (i = 1; i <= 120; i++) {
            a = noise(); b = 2 * a + noise(); c = -b + noise()
            printf "S%03d,%s,%.3f,%.3f,%s,%s,ok\n", i, i % 7 ? sprintf("%.3f", a) : "NA", b, b,
                i % 9 ? "7.50" : "", i % 5 ? sprintf("%.3f", c) : "-999"
        }
    }' >odd.csv
}

test_awkward_columns_come_out_intact() {
    awkward_table
    refuses 2 "line 2, column 'note'" run otm data=odd.csv
    refuses 2 "drop=note" run otm data=odd.csv
    report=$(otm learn data=odd.csv drop=note na=-999 out=out)
    holds "$report" '.results | .n_vars == 5 and .n_constant == 1 and .n_missing == 54 and .is_dag and .observed_changed == 0'
    contains "$report" "'flat' is constant"
    contains "$report" "'温度' and 'copy' are identical"
    contains "$(cat out/graph.dot)" '"a, \"b\"" -> '
    contains "$(cat out/graph.dot)" '"温度" -> "copy"'
    contains "$(cat out/graph.graphml)" 'source="a, &quot;b&quot;"'
    contains "$(cat out/graph.graphml)" 'target="=x&lt;&amp;&gt;"'
    lacks "$(cat out/edges.csv)" flat
    count=$(jq .results.n_edges <<<"$report")
    equal "$(grep -c -e ' -> ' out/graph.dot) $(grep -c '<edge ' out/graph.graphml)" "$count $count"
    holds "$(otm score graph=out/edges.csv truth=out/adjacency.csv)" ".results | .shd == 0 and .n_edges == $count"
    holds "$(otm learn data=odd.csv drop=note na=-999 steps=50 truth=out/edges.csv forbid=out/adjacency.csv)" '.results.recall == 0'

    # Every observed cell has its text, and every gap a number.
    paste -d, odd.csv out/imputed.csv | awk -F, 'NR > 1 { for (i = 1; i <= 7; i++)
        if ($i ~ /^(NA|-999|)$/ ? $(i + 7) !~ /^-?[0-9]/ || $(i + 7) == -999 : $i "" != $(i + 7) "") exit 1 }'
    equal "$(awk -F, '$1 == "S009" { print $5 }' out/imputed.csv)" 7.5
}

test_decimal_commas_read_back_as_they_went_in() {
    printf 'id;x;y\nA;1,250;2,125\nB;2,500;\nC;3,750;7,250\nD;4,125;9,500\n' >t.csv
    otm simulate data=t.csv missing=0 out=sim >/dev/null
    otm learn data=t.csv steps=5 out=out >/dev/null
    for file in sim/holes.csv sim/complete.csv out/imputed.csv; do
        equal "$(sed -n 2p $file | tr -d '"')" 'A;1,250;2,125'
    done
    lacks "$(cat out/imputed.csv)" .
}

test_what_cannot_be_used_is_refused_by_name() {
    printf 'a,b,c\n1,2,\n2,0,\n3,5,\n' >t.csv
    printf 'from,to\na,b\nb,zz\n' >graph.csv
    refuses 2 "column 'c' has no observed value" run otm data=t.csv
    refuses 2 "line 3, column 'b': transform=log" run otm data=t.csv drop=c transform=log
    refuses 2 "graph.csv, line 3" run otm data=t.csv drop=c truth=graph.csv
    refuses 2 "zz" run otm data=t.csv drop=c forbid=graph.csv
    refuses 2 "zz" run otm data=t.csv drop=c 'forbid_edges=a->zz'
    refuses 2 "forbid_edges: needs edges" run otm forbid_edges=a-
    refuses 2 "from,to" run otm data=t.csv drop=c truth=<(printf 'p,q\na,b\na,b\nb,a\n')
    refuses 2 "2 columns" run otm data=t.csv columns=a
    refuses 2 "data: is needed with truth" run otm truth=graph.csv
    refuses 2 "truth: is needed" run otm.score graph=graph.csv
    refuses 2 "did you mean 'forest'" run otm.compare baselines=forrest
    refuses 2 "missdag needs" run otm.compare sem=mlp baselines=missdag
    refuses 2 "or drop the column with drop=a" run otm data=<(printf 'a,b\ninf,2\n1,3\n4,5\n')
    printf 'a,b\n3,5\n2,0\n1,2\n' >shuffled.csv
    refuses 2 "the same order" run otm data=t.csv drop=c complete=shuffled.csv
    { seq -s, -f 'g%g' 501 && seq -s, 501 && seq -s, 2 502; } >wide.csv
    refuses 2 "columns=" run otm data=wide.csv
    holds "$(otm learn data=wide.csv columns=g1,g501 steps=5)" '.results.n_vars == 2'
}

test_blank_rows_and_unequal_units_are_warned_of() {
    printf 'small,large\n1,1000\n2,5000\n3,2000\n,\n4,\n' >t.csv
    contains "$(otm learn data=t.csv steps=5)" "(1, from line 5)"
    contains "$(otm learn data=t.csv steps=5)" "try standardize=true"
    lacks "$(otm learn data=t.csv steps=5 standardize=true)" "try standardize=true"
}

test_joint_fitting_beats_mean_imputation() {
    holds "$(otm compare repeats=3 baselines=mean_impute rows=300)" \
        '.results | .shd < 0.7 * .shd_mean_impute and .rmse < 0.85 * .rmse_mean_impute'
    holds "$(otm compare sem=mlp nodes=5 rows=150 steps=100 baselines=mean_impute)" \
        '.config.model_type == "mlp" and .results.rmse < 0.9 * .results.rmse_mean_impute'
}

test_every_baseline_runs_and_resumes() {
    small_table
    all=(otm.compare data=sim/holes.csv truth=sim/truth.csv complete=sim/complete.csv steps=60 lr=0.05
        "baselines=mean_impute,iterative,forest,sinkhorn,listwise,missdag,complete")
    report=$(lathe run "${all[@]}" checkpoint_every=1100 out=out --name whole --json)
    holds "$report" '.results | ([.rmse_iterative, .rmse_forest, .rmse_sinkhorn, .rmse_missdag] | max) < 0.9 * .rmse_mean_impute'
    holds "$report" '.results | .rmse_complete == 0 and .shd_listwise >= 0 and .shd_missdag <= .shd_mean_impute'
    equal "$(wc -l <out/comparison.csv)" 9
    for step in 1100 4400; do # within Sinkhorn's loop, and within MissDAG's rounds
        lathe fork whole --at $step --name "from$step" >/dev/null
        same_outcome whole "from$step"
    done
    contains "$(otm compare nodes=12 rows=20 steps=5 baselines=listwise)" "listwise is skipped"
}

test_with_no_gaps_it_is_the_base_learner() {
    small_table
    holds "$(otm compare data=sim/complete.csv truth=sim/truth.csv)" '.results | .shd == 0 and .n_edges == .n_edges_mean_impute'
    otm learn data=sim/complete.csv out=plain >/dev/null
    otm learn data=sim/complete.csv eta=5 discrepancy=mmd seed=9 out=other >/dev/null
    cmp plain/edges.csv other/edges.csv
}

test_a_finished_graph_is_cut_again_without_training() {
    small_table
    otm learn data=sim/holes.csv steps=200 --name first >/dev/null
    report=$(lathe fork first threshold=1 out=cut --json)
    holds "$report" ".forked_at == 800 and .results.n_edges > 0 and .results.n_edges < $(field first .results.n_edges)"
    lacks "$report" "earlier step"
    lathe export first graph threshold=1 --out view.csv >/dev/null
    holds "$(otm score graph=view.csv truth=cut/edges.csv)" '.results.shd == 0'
    lathe export first threshold=1 --out view.graphml --dot >/dev/null
    cmp view.dot cut/graph.dot
    cmp view.graphml cut/graph.graphml
    holds "$(lathe export first --dot --graphml --out all --json)" '.files | length == 2'
    refuses 2 "'fit' is not a graph" export first fit --dot
    lathe run probe.walk --name plain >/dev/null
    refuses 2 "has no graph" export plain --out plain.dot
    holds "$(lathe fork first threshold=0 --json)" '.results.is_dag'
    holds "$(lathe fork first threshold=99 out=none --json)" '.results.n_edges == 0'
    holds "$(otm score graph=none/edges.csv truth=cut/edges.csv)" '.results | .n_edges == 0 and .recall == 0'
}

test_an_edge_is_forbidden_while_it_trains() {
    small_table
    edge=$(sed -n 2p sim/truth.csv)
    launch live run otm data=sim/holes.csv steps=200 pace=40
    eventually reached live 20
    lathe steer live "forbid_edges=${edge/,/->},nobody->x1" pace=0 >/dev/null
    wait "$owner"
    files=$(field live .dir)/artifacts
    lacks "$(edges_of "$files")" "$edge"
    equal "$(sed -n 2p "$files/forbidden.csv")" "$edge"
    contains "$(field live '.warnings[]')" nobody
    holds "$(lathe replay live --json)" .identical

    otm learn data=sim/holes.csv steps=200 'forbid_edges=*->*' "allow_edges=${edge/,/->}" out=one >/dev/null
    equal "$(edges_of one)" "$edge"
}

test_a_stopped_run_leaves_a_dag_and_a_full_table() {
    launch early run otm threshold=0.01 pace=100 bootstrap=3
    eventually reached early 30
    lathe stop early >/dev/null
    wait "$owner" || true
    holds "$(lathe show early --json)" '.status == "stopped" and .results.is_dag and .results.n_edges > 0'
    lacks "$(cat "$(field early .artifacts.imputed)")" ",,"
}

test_refits_give_each_edge_a_frequency() {
    small_table
    holds "$(otm learn data=sim/complete.csv bootstrap=4 out=out)" '.results.n_refits == 4'
    equal "$(sed -n '1p;2s/.*,//p' out/edges.csv | xargs)" "from,to,weight,frequency 1"
}

test_simulations_hide_what_they_say() {
    holds "$(otm simulate rows=2000 mechanism=mar sem=mim noise_type=gumbel)" \
        '.results | .n_whole_columns == 3 and (.missing_fraction - 0.21 | fabs) < 0.01'
    holds "$(otm simulate rows=2000 mechanism=mnar graph_type=sf noise_type=laplace)" \
        '.results | .n_whole_columns == 0 and .n_edges == 9 and .is_dag and (.missing_fraction - 0.3 | fabs) < 0.01'
    awkward_table
    otm simulate data=odd.csv drop=note out=hidden >/dev/null
    holds "$(otm compare data=hidden/holes.csv complete=hidden/complete.csv drop=note steps=5)" '.results.rmse > 0'
    holds "$(otm compare data=odd.csv drop=note missing=0.1 steps=5)" '.results.rmse_iterative > 0'
}

test_a_cyclic_truth_is_scored() {
    printf 'from,to\na,b\nb,c\nc,a\n' >truth.csv
    printf 'A,b,c\n0,1,0\n0,0,0\n0,1,0\n' >graph.csv
    holds "$(otm score graph=graph.csv truth=truth.csv out=out)" '.results | .shd == 2 and (.truth_is_dag | not)'
    contains "$(cat out/diff.dot)" '"c" -> "b" [verdict="reversed"'
    contains "$(cat out/diff.dot)" '"c" -> "a" [verdict="missed"'
}

test_a_learner_in_lua() {
    small_table
    holds "$(otm learn data=sim/holes.csv truth=sim/truth.csv complete=sim/complete.csv \
        learner="$ROOT/lua/examples/otm_learner.lua")" '.results | .f1 > 0.6 and .rmse < 0.9'
    echo 'return function(X) return lathe.tensor.ones({#X[1], #X[1]}) end' >dense.lua
    holds "$(otm learn nodes=3 missing=0 learner=dense.lua)" '.results | .is_dag and .n_edges == 3'
    echo 'return function() return {{1}} end' >short.lua
    refuses 2 "10 rows of 10 finite weights" run otm learner=short.lua
    printf 'return function()\n  error("broken")\nend\n' >broken.lua
    refuses 2 "broken.lua:2" run otm learner=broken.lua
}

run_tests
