"""The verdict and the report in Chinese."""

CHINESE = {
    # The verdict
    "On {nodes}, the {measure} is {value}.": "在{nodes}上，{measure}为 {value}。",
    "{measure} for the class {name}": "类别 {name} 的{measure}",
    "{value} (95% interval {low} to {high})": "{value}（95% 区间为 {low} 至 {high}）",
    "The {nodes} cannot show the {measure}: it needs nodes with a class and without.": (
        "这{nodes}无法给出{measure}：需要既有属于该类的节点，也有不属于的。"
    ),
    "Later rows were used: {dates} set no limit. If the label is about the future, this "
    "flatters the model; name those dates with --time.": (
        "用到了较晚的行：没有按 {dates} 截止。如果标签针对的是未来，这个结果会偏高；"
        "请用 --time 指定这些日期。"
    ),
    "a ranking by chance": "随机排序",
    "one constant answer": "固定答案",
    "That beats {trivial}, which gives {baseline}.": "这优于基线：{trivial}为 {baseline}。",
    "That is no better than the baseline, and in fact worse: {trivial} gives {baseline}. "
    "Do not rely on it.": "这并不优于基线，反而更差：{trivial}为 {baseline}。请不要依赖这个模型。",
    "So few nodes cannot show that it beats {trivial}, which gives {baseline}.": (
        "节点太少，无法说明它优于基线：{trivial}为 {baseline}。"
    ),
    "{count:,} of them have a class that the model never learned, and count as mistakes.": (
        "其中 {count:,} 个节点的类别是模型没有学过的，计为错误。"
    ),
    "This model reads each node's own columns, and not the graph.": (
        "这个模型只读取节点自己的各列，没有用到图。"
    ),
    "Within sampling error, that is no better than the baseline: {trivial} gives {baseline}. "
    "Do not rely on it.": (
        "在抽样误差范围内，这并不优于基线：{trivial}为 {baseline}。请不要依赖这个模型。"
    ),
    "These nodes also tuned the model, so this flatters it a little.": (
        "这些节点也参与了调参，因此这个结果略微偏高。"
    ),
    "No node was held out, so this flatters the model.": "没有留出的节点，因此这个结果偏高。",
    "It finds {found:,} of the {support:,} nodes of the class {class}, with {false_alarms:,} "
    "false alarm(s).": "类别 {class} 共有 {support:,} 个节点，模型找到 {found:,} 个，"
    "误报 {false_alarms:,} 个。",
    "A node's own columns tell nothing, so all of this comes from the graph.": (
        "节点自己的列没有信息，因此这个结果全部来自图。"
    ),
    "{count:.1f} points": "{count:.1f} 个百分点",
    "The columns alone give {alone}, so the graph gains {gap}.": (
        "只用各列时为 {alone}，图带来的改进为 {gap}。"
    ),
    "The columns alone give {alone}, so the graph adds nothing clear.": (
        "只用各列时为 {alone}，图没有带来明显的改进。"
    ),
    "The columns alone give {alone}: this model loses {gap} to them.": (
        "只用各列时为 {alone}，这个模型反而差了 {gap}。"
    ),
    "What matters most: {names}.": "最重要的是：{names}。",
    "known labels": "已知标签",
    "number of neighbours": "邻居数",
    "the place in the graph": "在图中的位置",
    # Figures
    "accuracy": "准确率",
    "average precision": "平均精确率",
    "micro F1": "微平均 F1",
    "macro F1": "宏平均 F1",
    "MAE": "平均绝对误差",
    "MAE of a constant": "固定答案的平均绝对误差",
    "within the 90% interval": "落在 90% 区间内",
    "by chance": "随机排序",
    "majority baseline": "多数类基线",
    "calibration error": "校准误差",
    "precision": "精确率",
    "recall": "召回率",
    "loss": "损失",
    # Nodes
    "train": "训练",
    "val": "验证",
    "test": "测试",
    "training": "训练",
    "validation": "验证",
    "{count:,} nodes": " {count:,} 个节点",
    "{count:,} {part} nodes": " {count:,} 个{part}节点",
    "{some:,} of {things}": "{things}中的 {some:,} 个",
    "{train:,} train / {val:,} val / {test:,} test": (
        "训练 {train:,} / 验证 {val:,} / 测试 {test:,}"
    ),
    # The report's sections
    "{model} on {data}": "{data} 上的 {model}",
    "Data": "数据",
    "Linked tables": "关联表",
    "An arrow leads from a column to the table that it names. Blue rows are predicted.": (
        "箭头从引用列指向被引用的表。蓝色的表是要预测的。"
    ),
    "tables": "表",
    "{count:,} rows": "{count:,} 行",
    "Model": "模型",
    "Candidates": "候选模型",
    "Training": "训练过程",
    "Confusion": "混淆矩阵",
    "Calibration": "校准",
    "Classes": "各类别",
    "Embeddings": "节点嵌入",
    "Errors": "误差",
    "Precision and recall": "精确率与召回率",
    "Top of the ranking": "排名最前的节点",
    "Least certain nodes": "最不确定的节点",
    "Repeat this run": "重复这次运行",
    # Its remarks
    "On {nodes}.": "基于{nodes}。",
    "There are no test nodes, so these figures flatter the model.": "没有测试节点，这些数字偏高。",
    "This is the first of {runs} runs, whose mean is {mean:.1%} ± {spread:.1f}.": (
        "这是 {runs} 次运行中的第一次，各次的平均值为 {mean:.1%} ± {spread:.1f}。"
    ),
    "The dot is the model's threshold, and the dashed line a ranking by chance.": (
        "圆点是模型的阈值，虚线是随机排序。"
    ),
    "The scored nodes that are likeliest to have the class.": "参与评分的节点中最可能属于该类的。",
    "On the dashed line, a probability means what it says. Larger dots hold more predictions.": (
        "在虚线上，概率与实际相符。圆点越大，预测越多。"
    ),
    "Nodes that the model finds alike lie together. Gaps between groups mean little.": (
        "模型认为相似的节点靠在一起。各组之间的距离意义不大。"
    ),
    "On the dashed line, a prediction is right. Orange nodes lie outside their interval.": (
        "在虚线上，预测正确。橙色的节点落在区间之外。"
    ),
    "Measuring every epoch would slow a graph of this size.": "图较大，逐轮测量会拖慢训练。",
    "For curves, train with --history, or fit(graph, history=True).": (
        "如需曲线，请加上 --history，或调用 fit(graph, history=True)。"
    ),
    "The darker a cell, the larger its share of the row's class.": (
        "颜色越深，占该行类别的比例越大。"
    ),
    "Off the diagonal: nodes that missed the row's label and wrongly got the column's.": (
        "对角线之外：漏掉了该行的标签、又错得了该列标签的节点。"
    ),
    "All {count:,} classes": "全部 {count:,} 个类别",
    "The {count:,} largest": "最大的 {count:,} 个",
    "The {shown} largest of {count:,}.": "{count:,} 个类别中最大的 {shown} 个。",
    "The nodes whose likeliest class has the lowest probability.": "最可能类别的概率最低的节点。",
    "Among a sample of {count:,}.": "取自 {count:,} 个节点的样本。",
    # Its tables
    "nodes": "节点",
    "edges": "边",
    "features": "特征",
    "classes": "类别",
    "split": "划分",
    "degree": "度",
    "neighbours": "邻居",
    "notes": "备注",
    "inputs": "输入",
    "model": "模型",
    "search": "搜索",
    "trained": "训练日期",
    "temperature": "温度",
    "label noise": "标签噪声",
    "seconds": "秒数",
    "candidate": "候选模型",
    "held out": "留出节点",
    "weight": "权重",
    "class": "类别",
    "id": "编号",
    "likeliest": "最可能",
    "next": "其次",
    "probability": "概率",
    "known label": "已知标签",
    "directed": "有向",
    "undirected": "无向",
    "weighted": "带权",
    "none": "无",
    "none: the label is a number": "无：标签是数值",
    "several per node": "每个节点可有多个",
    "{count:,} numeric": "{count:,} 个数值列",
    "text: {names}": "文本列：{names}",
    "mean {mean_degree:.1f}, largest {max_degree:,}; {isolated_nodes:,} isolated": (
        "平均 {mean_degree:.1f}，最大 {max_degree:,}；{isolated_nodes:,} 个孤立节点"
    ),
    "share a label on {share:.1%} of edges ({by_chance:.1%} by chance)": (
        "{share:.1%} 的边两端标签相同（随机时为 {by_chance:.1%}）"
    ),
    "{trained}, on data {fingerprint}": "{trained}，数据指纹 {fingerprint}",
    # Its plots
    "epoch": "轮次",
    "true": "真实值",
    "other": "其他",
    "predicted, for {nodes}": "预测，共{nodes}",
    "predicted minus true": "预测值减真实值",
    "true class": "真实类别",
    "true class (the {count} largest)": "真实类别（最大的 {count} 个）",
    "predicted probability": "预测概率",
    "share that is right": "正确的比例",
    "{nodes}, by true class": "{nodes}，按真实类别着色",
    "{nodes}, by predicted class": "{nodes}，按预测类别着色",
    "without {count:,} learned nodes": "不含 {count:,} 个学习过的节点",
    "may count training nodes": "可能含有训练节点",
}
