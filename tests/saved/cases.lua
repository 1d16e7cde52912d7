-- Every task and key that reads a user's text, at the smallest size that uses it. @FILE is a sample
-- or a folder of desk.lua, {word} is a name in the samples, and MOCK is a mock endpoint.
-- A case with ! in front also runs in `make test`; one with ? has no file to save in other ways.
local net = "arch=linear:4,tanh,linear:2 target={outcome}"
local private = "target={outcome} epochs=1 batch=10 hidden=4"
local unlearn = net .. " data=@visits.csv test=@new_visits.csv epochs=1 solver=cg sigma=0"
local valla = net .. " data=@visits.csv test=@new_visits.csv map_steps=3 steps=2 inducing=3"
local gates = "steps=3 hidden=4 baselines=none"
local roads = "graph=@roads.csv measures=@trips.csv"
local prune = "model=@llama data=@book.txt calib=@book.txt seq_len=8 samples=1 eval_windows=1"
local otm = "data=@gaps.csv steps=3"
local tripod = "data=@pictures sources=@picture_factors.csv image_size=8 steps=1"
local replay = "selector=replay replies=@picks.jsonl prompt=@prompt.txt iterations=1 parallel=1"
local asked = "endpoint=MOCK endpoint_model={mock}"

return {
    "dp.epsilon schedule=@phases.csv n=1000 accountant=rdp",
    "!dp.train data=@visits.csv " .. private,
    "dp.train data=@visits.csv schema=@schema.csv " .. private,
    "dp.train data=@visits.csv schema=@schema.json plan=@plan.json " .. private,
    "dp.plan data=@visits.csv schema=@schema.csv target={outcome} hidden=4",
    "dp.predict model=@release data=@new_visits.csv",
    "?dp.release model=@secure.safetensors",
    "?dp.ledger ledger=@ledger.jsonl",
    "scale.fit data=@runs.csv bootstrap=0 starts=4",
    "scale.plan data=@runs.jsonl compute=1e21 bootstrap=0 starts=4",
    "scale.plan law=@law.json compute=1e21",
    "?scale.ladder data=@book.txt", -- its tokens are bytes, line ends too
    "!levels.classify data=@scores.csv humans=@humans.csv --config @settings.json",
    "levels.audit data=@scores.csv humans=@humans.csv",
    "levels.autonomy data=@scores.csv humans=@humans.csv",
    "prune.apply choices=@questions.jsonl " .. prune,
    "prune.apply metric=@formula.txt " .. prune,
    "prune.compare " .. prune,
    "prune.search population=2 iterations=1 top_k=1 fitness_windows=1 " .. prune,
    "prune.inspect model=@llama",
    "moe.vision data=@pixels.csv pre_data=@pixels.csv pre_steps=1 steps=1 retune_steps=1",
    "moe.checkpoint base=@mixture model=@tuned",
    "longest.select data=@alpaca.json k=3 model=@llama",
    "longest.refine data=@alpaca.jsonl replies=@refined.jsonl unit=chars",
    "longest.finetune data=@alpaca.json test=@alpaca.jsonl choices=@questions.jsonl model=@llama"
        .. " k=2 epochs=1 max_new_tokens=2",
    "longest.judge data=@judged.jsonl",
    "?longest.select data=@alpaca.jsonl k=2 by=score " .. asked,
    "?longest.refine data=@alpaca.jsonl " .. asked,
    "?longest.judge data=@pairs.jsonl " .. asked,
    "otm.learn truth=@truth.csv forbid=@forbid.csv complete=@air.csv " .. otm,
    "otm.compare truth=@matrix.csv baselines=mean_impute " .. otm,
    "otm.simulate data=@air.csv",
    "otm.score graph=@matrix.csv truth=@truth.csv",
    "protogate.cv data=@genes.csv informative=@informative.txt folds=2 " .. gates,
    "protogate.fit data=@genes.csv test=@new_genes.csv " .. gates,
    "protogate.fit data=@by_gene.csv labels=@labels.csv transpose=true " .. gates,
    "protogate.predict model=@gates data=@new_genes.csv",
    "gst.distance " .. roads,
    "gst.pairwise labels=@labels.csv " .. roads,
    "gst.graph data=@points.csv nodes=6",
    "gst.classify data=@abstracts.csv vectors=@vectors.txt nodes=6 repeats=1",
    "valla.fit ood=@new_visits.csv " .. valla,
    "valla.compare methods=map,diag " .. valla,
    "valla.predict posterior=@valla/posterior.safetensors weights=@valla/weights.safetensors"
        .. " data=@new_visits.csv",
    "unlearn.train data=@visits.csv test=@new_visits.csv epochs=1 " .. net,
    "unlearn.remove forget=@forget.txt " .. unlearn,
    "unlearn.sequential requests=@requests.csv " .. unlearn,
    "?purify.train data=@pictures what=classifier classifier_steps=1",
    "purify.attack model=@classifier test=@pictures attack_steps=1",
    "?purify.apply model=@classifier input=@pictures data=@pictures denoiser=gaussian",
    "?purify.eval model=@classifier test=@pictures data=@pictures denoiser=gaussian limit=2"
        .. " attack_steps=1 attacks=transfer defences=none,unguided",
    "tripod.train " .. tripod,
    "tripod.ablate variants=fsq_only " .. tripod,
    "tripod.metrics codes=@air.csv sources=@factors.csv",
    "tripod.encode model=@autoencoder data=@pictures",
    "?lie.algebra algebra=@basis.npy",
    "?lie.fit algebra=@basis.npy data=@samples.npz steps=1",
    "lie.dynamics data=@gyro.csv steps=1",
    "lie.register source=@scan.csv moved=@scan.ply steps=1 points=16",
    "lie.register source=@scan.xyz moved=@scan.obj steps=1 points=16",
    "metaformer.embed model=@vit data=@pictures",
    "?metaformer.classify model=@vit support=@pictures query=@pictures",
    "?metaformer.tune model=@vit data=@pictures test=@pictures way=2 train_way=2 shot=1"
        .. " train_shot=1 queries=1 train_queries=1 episodes=1 test_episodes=1",
    "ahac.simulate robot=@robot.xml steps=5",
    "ahac.train robot=@robot.xml steps=16 envs=2 hidden=4",
    "ahac.play robot=@robot.xml policy=@policy.safetensors episodes=1",
    "pivot.point image=@desk/{desk}.ppm instruction={mug} candidates=@marks.csv " .. replay,
    "pivot.act image=@desk/{desk}.ppm instruction={mug} camera=@camera.json candidates=@moves.csv"
        .. " origin=0,0,0 low=-0.1,-0.1,-0.1 high=0.1,0.1,0.1 " .. replay,
    "pivot.eval data=@boxes.jsonl " .. replay,
    "pivot.control episodes=1 max_moves=1 max_side=100 " .. replay,
    "?pivot.point image=@desk/{desk}.ppm instruction={mug} iterations=1 parallel=1 " .. asked,
}
