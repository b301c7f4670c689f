#!/bin/sh
# The runs behind docs/performance.md: sh benchmarks/peers.sh DATA_FOLDER TORCH_PYTHON DGL_PYTHON OUT
# DATA_FOLDER holds planetoid/cora, planetoid/citeseer, planetoid/pubmed, amazon_photo, coauthor_cs.
# DGL_PYTHON has PyG and DGL, which has no build for recent Pythons.
set -eu
data=$1 peer=$2 libraries=$3 out=$4
bench() {
    name=$1
    shift
    paddle-gnn bench "$@" --peer-python "$peer" --out "$out/$name" >/dev/null
}
citation="$data/planetoid/cora $data/planetoid/citeseer $data/planetoid/pubmed"
small="$citation $data/amazon_photo $data/coauthor_cs --train-size 20 --val-size 30"
paddle-gnn generate --num-nodes 1e6 --num-edges 1e7 --num-features 128 --num-classes 20 \
    --train-share 0.001 --val-share 0.001 --raw --out "$out/few_labels"

sgc="--sides ours torch --models sgc --views own equal recipe"
bench 1 $small $sgc --repeats 9
bench 2 arxiv "$out/few_labels" $sgc --repeats 3
bench 3 products $sgc --repeats 1
bench 4 $small --sides ours torch --models gcn --repeats 3
bench 5 arxiv "$out/few_labels" --sides ours torch --models gcn --gcn-epochs 20 --repeats 3
bench 8 products --sides ours torch --models gcn --gcn-epochs 10 --repeats 1
peer=$libraries
bench 6 arxiv $citation "$data/amazon_photo" --train-size 20 --val-size 30 \
    --sides ours pyg dgl --models sgc --views own --repeats 1
bench 7 "$data/planetoid/cora" "$data/planetoid/pubmed" \
    --sides ours pyg dgl --models gcn --views equal --repeats 1
bench sage-gat "$data/planetoid/pubmed" "$data/amazon_photo" --train-size 20 --val-size 30 \
    --sides ours torch pyg --models sage gat --views equal --repeats 1
python "$(dirname "$0")/headline.py" "$out"/?/bench.json --chart "$out/speed.png"
