#!/bin/sh
# The runs behind docs/performance.md: sh benchmarks/peers.sh DATA_FOLDER PEER_PYTHON OUT_FOLDER
# DATA_FOLDER holds planetoid/cora, planetoid/citeseer, planetoid/pubmed, amazon_photo, coauthor_cs.
set -eu
data=$1 peer=$2 out=$3
bench() {
    name=$1
    shift
    paddle-gnn bench "$@" --peer-python "$peer" --out "$out/$name" >/dev/null
}
citation="$data/planetoid/cora $data/planetoid/citeseer $data/planetoid/pubmed"
others="$data/amazon_photo $data/coauthor_cs --train-size 20 --val-size 30"
sides="--sides ours torch pyg dgl"

bench 1 $citation $sides --models sgc --repeats 9
bench 2 $others $sides --models sgc --repeats 5
bench 3 arxiv $sides --models sgc --views own equal recipe --repeats 3
bench 4 products $sides --models sgc --views own equal --repeats 1
bench 5 $citation $sides --models gcn --repeats 5
bench 6 $others --sides ours torch pyg --models gcn --views equal --hidden 64 --repeats 3
bench 7 arxiv $sides --models gcn --views equal --hidden 256 --layers 3 --gcn-epochs 10 --repeats 1
bench sage-gat "$data/planetoid/pubmed" "$data/amazon_photo" --train-size 20 --val-size 30 \
    --sides ours torch pyg --models sage gat --views equal --repeats 3
bench pgl pubmed --sides ours torch pgl --models gcn --repeats 1
python "$(dirname "$0")/headline.py" "$out"/?/bench.json --chart "$out/speed.png"
