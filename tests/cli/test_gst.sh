# shellcheck shell=bash
# The four gst tasks, through the command line.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

gst() { lathe run "gst.$1" "${@:2}" --json 2>/dev/null; }
near() { holds "$1" "(.results.$2 - $3 | fabs) < 1e-8"; }

one_edge() {
    printf 'u,v\nNA,007\n' >edges.csv
    printf 'id,node,mass\na,NA,2\na,NA,1\nb,007,5\nb,NA,0\n' >measures.csv
    files=(graph=edges.csv measures=measures.csv)
}

# 24 clouds of 5 points around two places; the last two have no label, and each site has four.
clouds() {
    awk 'BEGIN { print "id,label,site,x,y"; for (i = 0; i < 24; i++) for (j = 0; j < 5; j++)
        print "c" i "," (i > 21 ? "" : i % 2 ? "east" : "west") ",s" int(i / 4) "," \
            i % 2 * 30 + (i * 7 + j * 13) % 11 "," (i * 5 + j * 3) % 13 }' >clouds.csv
}

test_one_edge_and_its_files() {
    one_edge
    report=$(gst distance "${files[@]}" baselines=ow out=out)
    near "$report" distance 1.718281828459045
    near "$report" k_opt 1
    near "$report" ot_distance 1
    equal "$(tail -1 out/edges.csv)" "NA -> 007,1,1,1"
    equal "$(head -1 out/objective.csv)" k,F
    holds "$(gst distance "${files[@]}" a=b b=b)" '.results.distance == 0'
    holds "$(gst distance "${files[@]}" phi=linear)" '.results | has("k_opt") | not'
    near "$(lathe fork last phi=lua phi_lua=t^2 --json 2>/dev/null)" distance 2
}

test_names_come_out_intact() {
    printf 'u,v,weight\n"東京, 駅","say ""hi""",2\n"say ""hi""",3,1\n' >edges.csv
    printf 'id,node,mass\n"甲,1","東京, 駅",1\n"o""x",3,1\n' >measures.csv
    gst pairwise graph=edges.csv measures=measures.csv phi=linear out=out >/dev/null
    equal "$(cat out/distances.csv)" $'id,"甲,1","o""x"\n"甲,1",0,3\n"o""x",3,0'
    contains "$(cat out/neighbours.csv)" '"甲,1",1,"o""x",3'
    equal "$(wc -c <out/distances.npy)" $((128 + 4 * 8))
}

test_refusals_name_the_culprit() {
    one_edge
    bad_measures() { printf 'id,node,mass\na,NA,1\n%s\n' "$1" >bad.csv && refuses 2 "$2" run gst graph=edges.csv measures=bad.csv; }
    bad_measures b,007,-1 "line 3, column 'mass': 'b' has a negative mass"
    bad_measures b,007,0 "'b' has no mass"
    bad_measures b,008,1 "line 3, column 'node': unknown node '008'"
    bad_measures b,007,lots "line 3, column 'mass': 'lots' is not a number"
    bad_measures a,007,1 "only one measure"
    refuses 2 "a: unknown id 'c'" run gst "${files[@]}" a=c
    refuses 2 "root: unknown node" run gst "${files[@]}" root=7
    refuses 2 "p: must be above 1" run gst "${files[@]}" phi=power p=1
    refuses 2 "measures: is needed" run gst graph=edges.csv
    refuses 2 "labels: is needed" run gst.classify "${files[@]}"
    printf 'u,v,weight\nNA,x,1\n007,y,0\n' >edges.csv
    refuses 2 "line 3, column 'weight'" run gst "${files[@]}"
    printf 'u,v,weight\nNA,x,1\n007,y,1\n' >edges.csv
    refuses 2 "'007', which is not connected" run gst "${files[@]}"
}

test_a_saved_graph_gives_the_same_distances() {
    clouds
    for type in log sqrt knn; do
        report=$(gst graph data=clouds.csv drop=site nodes=20 graph_type=$type out=graph)
        holds "$report" '.results | .n_nodes == 20 and .n_components == 1 and .n_measures == 24'
        direct=$(gst pairwise data=clouds.csv drop=site nodes=20 graph_type=$type)
        near "$(gst pairwise graph=graph/edges.csv measures=graph/measures.csv labels=graph/labels.csv)" \
            mean_distance "$(get "$direct" .results.mean_distance)"
    done
    holds "$(gst graph data=clouds.csv drop=site nodes=20 graph_type=sqrt)" '.results.n_edges == 100'
    refuses 2 "line 2, column 'site'" run gst.graph data=clouds.csv
}

# checkpoint NAME: tokens a, b and ab at (0, 0), (3, 0) and (3, 4) in BF16, and c without a place.
checkpoint() {
    local header="{\"$1\":{\"dtype\":\"BF16\",\"shape\":[3,2],\"data_offsets\":[0,12]}}"
    mkdir -p model
    echo '{}' >model/config.json
    echo '{"model": {"vocab": {"a": 0, "b": 1, "ab": 2, "c": 3}, "merges": ["a b"]}}' >model/tokenizer.json
    printf '\200\0\0\0\0\0\0\0%-128s\0\0\0\0\100\100\0\0\100\100\200\100' "$header" >model/model.safetensors
}

test_documents_by_a_language_model() {
    printf 'id,text\nd1,aa\nd2,abb\nd3,\nd4,b\n' >texts.csv
    checkpoint model.embed_tokens.weight
    holds "$(gst graph data=texts.csv model=model)" '.results.n_nodes == 3 and .results.n_dropped == 1'
    # Half of d2 lies 5 from d1, and half 3.
    holds "$(gst distance data=texts.csv model=model a=d1 b=d2 phi=linear)" '.results.distance == 4'
    checkpoint wte.weight
    holds "$(gst pairwise data=texts.csv model=model phi=linear)" '.results.max_distance == 4'
    refuses 2 "give one of them" run gst.graph data=texts.csv model=model vectors=texts.csv
    refuses 2 "a file is needed with model" run gst.graph model=model
    echo d5,c >>texts.csv
    refuses 2 "only 3 embeddings" run gst.graph data=texts.csv model=model
    checkpoint lm_head.weight
    refuses 2 "no input embeddings" run gst.graph data=texts.csv model=model
}

test_documents_and_diagrams() {
    printf 'id,label,text\nd1,a,"ÉTÉ, chat-chat!"\nd2,b,猫 dog\nd3,b,the of\n' >texts.csv
    printf '4 2\nété 0 0\nchat 3 0\n猫 3 4\nunused x\n' >vectors.txt
    report=$(gst graph data=texts.csv vectors=vectors.txt out=out)
    holds "$report" '.results.n_nodes == 3 and .results.n_dropped == 1 and (.warnings[0] | contains("d3"))'
    contains "$(cat out/measures.csv)" ",0.666666"
    refuses 2 "vectors: is needed" run gst.graph data=texts.csv
    printf 'été 0 0\nchat 3\n' >vectors.txt
    refuses 2 "line 2: 'chat' has 1 numbers" run gst.graph data=texts.csv vectors=vectors.txt
    printf 'id;label;birth;death\np;a;0;1,5\np;a;0;inf\nq;b;0;Inf\nr;b;0;4\n' >diagrams.csv
    report=$(gst pairwise data=diagrams.csv phi=linear)
    holds "$report" '.results | .n_infinite == 2 and .n_dropped == 1 and .max_distance == 2.5'
}

test_the_classifier_labels_the_unlabelled() {
    clouds
    report=$(gst classify data=clouds.csv group_column=site nodes=20 graph_type=knn baselines=ot root_trials=2 out=out)
    holds "$report" '.results | .n_classes == 2 and .accuracy == 1 and .accuracy_st == 1 and .accuracy_ot == 1'
    equal "$(cat out/predictions.csv)" $'id,predicted\nc22,west\nc23,east'
    echo c0,east,s0,1,1 >>clouds.csv
    refuses 2 "line 122, column 'label': 'c0' has 'east' here" run gst.classify data=clouds.csv drop=site
}

test_threads_do_not_change_the_matrix() {
    LATHE_THREADS=1 gst pairwise out=one >/dev/null
    LATHE_THREADS=3 gst pairwise out=three >/dev/null
    cmp one/distances.npy three/distances.npy
}

test_an_edit_starts_the_matrix_again_and_a_bad_one_is_passed_over() {
    clouds
    keys=(data=clouds.csv drop=site nodes=20)
    cat >steer.lua <<'LUA'
local run = lathe.start("gst.pairwise", { data = "clouds.csv", drop = "site", nodes = 20, checkpoint_every = 4 }, { name = "steered" })
run:at(5, function() run:set("phi", "exp2") end)
run:at(9, function() run:set("root", "nowhere") end)
run:wait()
LUA
    lathe script steer.lua
    want=$(get "$(gst pairwise "${keys[@]}" phi=exp2)" .results.mean_distance)
    holds "$(lathe show steered --json)" ".results.mean_distance == $want and .step == 28 and (.warnings[0] | contains(\"nowhere\"))"
    holds "$(lathe replay steered --json)" .identical
    holds "$(lathe fork steered --at 16 --json)" ".results.mean_distance == $want"
}

test_a_lua_file_is_recorded_and_checked() {
    one_edge
    printf 'print("noise")\nreturn function(t) return t * t end\n' >phi.lua
    report=$(gst pairwise "${files[@]}" phi_lua=phi.lua --name first)
    near "$report" max_distance 2
    holds "$(cat "$(get "$report" .dir)/run.json")" ".inputs.phi_lua.sha256 == \"$(sha256sum phi.lua | cut -c-64)\""
    (cd / && holds "$(lathe replay first --json)" .identical)
    echo 'return function(t) return 4 * t * t end' | tee other.lua >phi.lua
    refuses 2 "has changed since the run" replay first
    refuses 2 "has changed since the run" fork first
    near "$(lathe fork first --lua other.lua --json)" max_distance 4
    cp other.lua "$(get "$report" .dir)"
    refuses 2 "lies in a run's folder" run gst "${files[@]}" "phi_lua=$(get "$report" .dir)/other.lua"
    printf 'return function(t)\n  return t * missing\nend\n' >phi.lua
    refuses 2 "phi.lua:2:" run gst "${files[@]}" phi_lua=phi.lua
    echo 'return 3' >phi.lua
    refuses 2 "return function(t)" run gst "${files[@]}" phi_lua=phi.lua
}

test_a_lua_file_that_an_edit_named_is_checked_too() {
    one_edge
    echo 'return function(t) return t * t end' >phi.lua
    gst distance "${files[@]}" phi_lua=t^3 --name first >/dev/null
    near "$(lathe fork first "phi_lua=$PWD/phi.lua" --name second --json)" distance 2
    mv phi.lua moved.lua
    lathe export second --text >/dev/null
    refuses 2 "Lua file is missing" replay second
    holds "$(lathe replay second --lua moved.lua --json)" .identical
}

run_tests
