# shellcheck shell=bash
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

test_a_policy_plays_as_it_was_scored_without_its_robot_file() {
    sed 's/$/\r/' "$ROOT/assets/robots/hopper.xml" | iconv -t UTF-16 >mine.xml
    lathe run ahac robot=mine.xml reward=hopper min_height=0.9 preset=smoke seed=5 baselines=shac,ahac1 --name mine >/dev/null 2>&1
    contains "$(field mine .warnings)" "ignored in mine.xml: world geoms"
    holds "$(field mine .results)" '.return == .return_ahac and .return_shac != .return_ahac1 and .env_steps >= 1500'
    rm mine.xml
    equal "$(lathe run ahac.play policy=mine --json | jq .results.return)" "$(field mine .results.return)"
    holds "$(lathe run ahac.play policy=mine ke=5000 --json)" ".results.return != $(field mine .results.return)"
    refuses 2 "but the policy has 11 and 3" run ahac.play policy=mine robot=cheetah
    equal "$(head -1 "$(field mine .artifacts.trajectory)" | tr -d '\r' | cut -d, -f2,7)" qpos_0,qpos_5
}

test_out_replaces_only_a_policy_of_its_own() {
    lathe run ahac preset=smoke out=walker >/dev/null
    lathe run ahac preset=smoke out=walker >/dev/null
    printf '\2\0\0\0\0\0\0\0{}' >walker/policy.safetensors
    refuses 2 "did not save" run ahac preset=smoke out=walker
    equal "$(wc -c <walker/policy.safetensors)" 10
}

test_the_paper_preset_prints_an_estimate() {
    contains "$(lathe run ahac preset=paper envs=2 steps=48 hidden=4 2>&1)" "ahac will take about"
}

test_ahac_beats_ppo_at_equal_steps() {
    holds "$(lathe run ahac steps=8192 envs=16 hidden=16 critic_passes=4 actor_lr=0.01 critic_lr=0.01 baselines=ppo --json)" \
        '.results | .return_ahac > .return_ppo + 30 and .skipped_updates == 0'
}

test_threads_and_instruction_sets_change_no_bit_of_the_simulator() {
    local keys=(run ahac.simulate robot=humanoid steps=2 ctrl=0.1 --json) first
    first=$(LATHE_THREADS=1 lathe "${keys[@]}" | jq .results)
    holds "$first" '.nv == 27 and .substeps > 16 and .grad_error < 1e-5'
    equal "$(LATHE_THREADS=3 LATHE_KERNELS=portable lathe "${keys[@]}" | jq .results)" "$first"
}

test_the_estimators_part_at_contact_and_at_a_step() {
    holds "$(lathe run ahac.gradients samples=256 --json)" '.results | .first_contact == 10 and .var_fo_before < 1e-4 and .var_fo > 10'
    holds "$(lathe run ahac.gradients scene=step width=1e-7 samples=4000 --json)" '.results | .fo == 0 and (.zo / .true_grad - 1 | fabs) < 0.1'
}

test_bad_keys_are_named() {
    refuses 2 "baselines: unknown algo 'shack'" run ahac baselines=shack
    refuses 2 "h_min" run ahac h_min=70
    refuses 2 "reward: ant is for a free robot" run ahac reward=ant
    refuses 2 "min_height" run ahac robot=cheetah reward=hopper
    refuses 2 "qpos: this robot needs 6" run ahac.simulate qpos=1,2
    refuses 1 "more substeps" run ahac.simulate robot=cheetah substeps=1 ctrl=0.5
}

run_tests
