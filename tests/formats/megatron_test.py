"""`nodrop import megatron`, on scripts written as people write them."""

import tomllib
import unittest

from program import ProgramTest

MODEL = "--num-layers 8 --hidden-size 96 --num-attention-heads 4 --seq-length 16 --micro-batch-size 2 --bf16"

SCRIPT = """#!/bin/bash
#SBATCH --nodes=4
#SBATCH --gres=gpu:h100:8
# Don't set --hidden-size 1 here.
source $(dirname "$0")/sizes.sh
TP=${TP:-2}; PP=$((TP * (3 - 1) / 2))
cat <<NOTES > notes.txt
it's --num-layers 1
NOTES
ARGS=(
    --num-layers $LAYERS --hidden_size=96   # the width
    --num-attention-heads "${HEADS}" \\
    --swiglu --group-query-attention --num-query-groups 2
)
if [[ "$SIZE" == small ]] || [ $TP -gt 4 ]; then
    ARGS+=("--fp8-format hybrid" --bf16)
elif [ -z "$NEVER" ]; then
    ARGS+=(--fp16)
else
    ARGS+=(--num-layers 1)
fi
[ -n "$EXTRA" ] && ARGS+=(--tp-comm-overlap)
CMD="python pretrain_gpt.py ${ARGS[@]} --seq-length 16 --vocab-size 100 --micro-batch-size 2 --global-batch-size 64
  --tensor-model-parallel-size $TP --pipeline-model-parallel-size $PP --num-layers-per-virtual-pipeline-stage 2
  --sequence-parallel --use-distributed-optimizer --overlap-grad-reduce --save $1"
echo $CMD
srun bash -c "$CMD" 2>&1 | tee log
"""

SIZES = """SIZE=small
case $SIZE in
  tiny|small) LAYERS=8; HEADS=4 ;;
  *) LAYERS=16
     HEADS=8 ;;
esac
"""


class Megatron(ProgramTest):
    def job(self, text, *options):
        answer = self.ask("import", "megatron", self.write("job.sh", text), "-o", "job.toml", *options)
        self.warnings = " ".join(each["message"] for each in answer["findings"] if each["severity"] == "warning")
        self.scenario = tomllib.loads((self.folder / "job.toml").read_text())
        self.call("check", "job.toml")
        (self.folder / "job.toml").unlink()
        return self.scenario["traffic"][0]

    def assert_has(self, job, **keys):
        self.assertEqual({key: job.get(key) for key in keys}, keys)

    def refusal(self, text):
        return self.call("import", "megatron", self.write("job.sh", text), "-o", "job.toml", status=2).stderr

    def test_a_script_is_followed_and_never_run(self):
        self.write("sizes.sh", SIZES)
        for text in (SCRIPT, SCRIPT.replace("\n", "\r\n")):
            self.assert_has(self.job(text), layers=8, hidden=96, ffn=256, gated=True, heads=4, kv_heads=2, tp=2, pp=2,
                            interleave=2, micro_batches=4, precision="fp8", sharding="zero1", overlap=True,
                            tp_overlap=None, tied_embeddings=True, gradient_bytes=4)
        self.assertEqual((self.scenario["topology"]["servers"], self.warnings), (4, ""))
        self.assertCountEqual([path.name for path in self.folder.glob("[!.]*")], ["job.sh", "sizes.sh"])

        options = [word for pair in ("SIZE=large", "EXTRA=1", "gpus=8", "server=a100") for word in ("--assume", pair)]
        self.assert_has(self.job(SCRIPT, *options), layers=16, interleave=4, micro_batches=16, precision="fp16",
                        tp_overlap=True, gradient_bytes=2)
        self.assertEqual(self.scenario["server"], {"model": "a100"})

    def test_what_is_missing_is_megatrons_default_or_is_said(self):
        job = self.job(f"python pretrain_gpt.py {MODEL} --pipeline-model-parallel-size 2 --optimizer-cpu-offload")
        self.assert_has(job, ffn=384, sequence_parallel=False, overlap=False, sharding="off", micro_batches=1)
        for words in ("vocabulary", "how many servers", "--optimizer-cpu-offload"):
            self.assertIn(words, self.warnings)

    def test_a_window_of_attention_is_carried_over(self):
        job = self.job(f"python x.py {MODEL} --window-size 127,0 --window-attn-skip-freq 2")
        self.assertEqual((job["attention_window"], job["full_attention_share"]), (128, 0.5))

    def test_the_variables_of_nccl_that_reach_the_job_are_kept(self):
        self.job(f"""#SBATCH --export=ALL,NCCL_CROSS_NIC=1
            QPS=4; export NCCL_IB_QPS_PER_CONNECTION=$QPS NCCL_PXN_DISABLE=1 NCCL_DEBUG=
            NCCL_PROTO=Simple; export NCCL_PROTO
            NCCL_MAX_NCHANNELS=2
            unset NCCL_PXN_DISABLE
            export NCCL_IB_TC=$TOS NCCL_BUFFSIZE=large
            NCCL_ALGO="Ring,Tree" mpirun -x NCCL_IB_TIMEOUT=22 python x.py {MODEL}
            export NCCL_NVLS_ENABLE=0
            """)
        self.assertEqual(self.scenario["nccl"]["env"], dict(
            NCCL_CROSS_NIC="1", NCCL_IB_QPS_PER_CONNECTION="4", NCCL_PROTO="Simple", NCCL_ALGO="Ring,Tree",
            NCCL_IB_TIMEOUT="22"))
        for words in ("NCCL_IB_TC is left out: it depends on TOS", "NCCL_BUFFSIZE is left out"):
            self.assertIn(words, self.warnings)

    def test_values_have_32_bits_unless_a_flag_narrows_them(self):
        self.assert_has(self.job(f"python x.py {MODEL}"), value_bytes=None)
        self.assert_has(self.job(f"python x.py {MODEL.replace('--bf16', '')}"), value_bytes=4, gradient_bytes=4)

    def test_uneven_pipelines(self):
        ends = "--account-for-embedding-in-pipeline-split --account-for-loss-in-pipeline-split"
        for flags, layers in (("2 --decoder-last-pipeline-num-layers 3", [5, 3]), (f"5 {ends}", [1, 2, 2, 2, 1]),
                              ('2 --pipeline-model-parallel-layout "Et*2|(ttt|)*2,L"', [2, 3, 3, 0])):
            job = self.job(f"python x.py {MODEL} --pipeline-model-parallel-size {flags}")
            self.assert_has(job, stage_layers=layers)

    def test_experts(self):
        job = self.job(f"""torchrun --nnodes 2 --nproc_per_node 8 x.py {MODEL} --num-experts 16 --moe-router-topk 4
            --moe-layer-freq '([0]*3+[1]*5)' --moe-ffn-hidden-size 32 --moe-shared-expert-intermediate-size 64
            --expert-model-parallel-size 16 --expert-tensor-parallel-size 1 --tensor-model-parallel-size 2
            --moe-token-dispatcher-type flex --multi-latent-attention --q-lora-rank 24""".replace("\n", "\\\n"))
        self.assert_has(job, experts=16, experts_per_token=4, dense_layers=3, shared_experts=2, ep=16, expert_tp=1,
                        dispatch="per-server", head_dim=192, latent={"q_rank": 24, "kv_rank": 512, "rope_dim": 64})

    def test_a_log(self):
        values = dict(num_layers=8, hidden_size=96, num_attention_heads=4, seq_length=16, micro_batch_size=1, bf16=True,
                      swiglu=False, fp8=None, world_size=16, global_batch_size=64, pipeline_model_parallel_size=2,
                      virtual_pipeline_model_parallel_size=2, overlap_p2p_comm=False, padded_vocab_size=128)
        lines = [f" 0:   {name} {'.' * (48 - len(name))} {value}\n" for name, value in values.items()]
        lines.append("gpu1:7:7 [0] NCCL INFO NCCL_IB_QPS_PER_CONNECTION set by environment to 2.\n")
        self.assert_has(self.job("it's starting\n" + "".join(lines)), gated=False, precision="bf16", interleave=2,
                        micro_batches=8, pp_overlap=False, vocabulary=128)
        self.assertEqual(self.scenario["nccl"], {"env": {"NCCL_IB_QPS_PER_CONNECTION": "2"}})

    def test_mistakes_have_their_place_and_cause(self):
        for text, words in (("ls\n", "no Megatron-LM job"),
                            (f"\npython x.py {MODEL} --num-layers $N", "job.sh:2:1: --num-layers depends on N"),
                            (f"python x.py {MODEL} --seq-length $(nproc)", "depends on $(nproc)"),
                            (f"python x.py {MODEL} --hidden-size wide", "not a whole number"),
                            (f"python x.py {MODEL} --global-batch-size 3", "no multiple"),
                            (f"python x.py {MODEL} --pipeline-model-parallel-size 3", "do not divide"),
                            ('A="open\n', "never closed"), ("A=(open\n", "never closed"), ("fi\n", "no if"),
                            ("A=xx\n" + "A=$A$A\n" * 40, "100 KB"), ("A=" + "${B:-" * 200 + "}" * 200, "too deeply")):
            self.assertIn(words, self.refusal(text))


if __name__ == "__main__":
    unittest.main()
