"""A diagnosis in plain sentences, for the page and the terminal alike."""

import numpy as np

from mato.core.notices import Phrase
from mato.evaluation.bias_variance import Answer, Rival, Verdict
from mato.evaluation.diagnosis import Finding, Study
from mato.report.wording import fill, joined, percent

_FEW_TEST_ROWS = 100
_FEW_OUTLIERS = 3
_WORTH_A_LOOK = 0.1

VERDICTS: dict[Verdict, Phrase] = {
    "underfitting": Phrase("underfitting", "学習不足"),
    "overfitting": Phrase("overfitting", "過学習"),
    "balanced": Phrase("balanced", "バランス良好"),
}
MORE_ROWS: dict[Answer, Phrase] = {
    "yes": Phrase(
        "More rows should help: the test error was still falling.",
        "テスト誤差はまだ下がり続けており、行を増やすと改善が見込めます。",
    ),
    "no": Phrase(
        "More rows would do little for this model: its test error has levelled off.",
        "テスト誤差は頭打ちで、このモデルのまま行を増やしても効果は小さいでしょう。",
    ),
    "unclear": Phrase(
        "These rows cannot tell whether more of them would help.",
        "行を増やして改善するかどうかは、このデータからは判断できません。",
    ),
}
_REMEDIES: dict[Verdict, Phrase] = {
    "underfitting": Phrase(
        "Use a more flexible model, or add columns that express curves and interactions.",
        "より柔軟なモデルを使うか、曲線や交互作用を表す列を加えてください。",
    ),
    "overfitting": Phrase(
        "Restrain the model, drop idle columns, or average many models as a forest does.",
        "モデルの複雑さを抑える、不要な列を減らす、フォレストのように多数のモデルを平均する、"
        "のいずれかを試してください。",
    ),
    "balanced": Phrase(
        "What remains may be noise, which only more informative columns can reduce.",
        "残る誤差はノイズかもしれず、その場合は手がかりになる列を増やすほかありません。",
    ),
}
_NO_SKILL = Phrase(
    "The model is not clearly better than always guessing the average.",
    "常に平均を答える場合と比べて、はっきり優れているとは言えません。",
)
_NO_YARDSTICK = Phrase(
    "No forest could be fitted to these columns, so underfitting may have gone unseen.",
    "この列にはフォレストを適用できなかったため、学習不足を見逃している可能性があります。",
)


def measure(study: Study) -> Phrase:
    if study.info.labels:
        return Phrase("Brier score", "ブライアスコア")
    return Phrase("Mean squared error", "平均二乗誤差")


def rival_name(rival: Rival) -> Phrase:
    en, ja = {
        "simpler": ("a simpler version ({})", "より単純な設定（{}）"),
        "more flexible": ("a more flexible version ({})", "より柔軟な設定（{}）"),
        "other setting": ("another version ({})", "別の設定（{}）"),
        "forest": ("a random forest", "ランダムフォレスト"),
        "baseline": ("always guessing the average", "常に平均を答える方法"),
    }[rival.kind]
    return Phrase(en.format(rival.setting), ja.format(rival.setting))


def advice(finding: Finding) -> Phrase:
    """The verdict, its evidence, and what to do."""
    if best_rival := finding.best_rival:
        evidence = fill(
            "{rival} has {share} less error on the test rows.",
            "{rival}では、テスト行の誤差が {share} 小さくなります。",
            rival=rival_name(best_rival),
            share=percent(best_rival.share, 0),
        )
    else:
        evidence = Phrase(
            "no simpler or more flexible model that was tried does clearly better.",
            "より単純なモデルにも、より柔軟なモデルにも、明らかに優れたものはありませんでした。",
        )
    verdict = fill(
        "The {name} model is {verdict}: {evidence}",
        "{name} モデルの診断は「{verdict}」です。{evidence}",
        name=finding.name,
        verdict=VERDICTS[finding.verdict],
        evidence=evidence,
    )
    skill = "" if finding.beats_baseline else _NO_SKILL
    return joined([verdict, skill, _remedy(finding), MORE_ROWS[finding.more_rows]])


def _remedy(finding: Finding) -> Phrase | str:
    """Where nothing was proved, say what may have been missed."""
    if finding.best_rival:
        return _REMEDIES[finding.verdict]
    nearest = max(finding.rivals, key=lambda rival: rival.share)
    if nearest.share > _WORTH_A_LOOK and nearest.gain.size > nearest.gain.error:
        return fill(
            "Still, {rival} is worth a try: it had {share} less error, though that may be luck.",
            "ただし{rival}は誤差が {share} 小さく、偶然の可能性はあるものの試す価値があります。",
            rival=rival_name(nearest),
            share=percent(nearest.share, 0),
        )
    if not any(rival.kind == "forest" for rival in finding.rivals):
        return _NO_YARDSTICK
    return "" if finding.more_rows == "yes" else _REMEDIES["balanced"]


def _outliers(study: Study, finding: Finding) -> Phrase | str:
    """A few rows can hold most of a squared error, and then they decide everything."""
    errors = np.add(*study.holdout.by_row(finding.predictions)) * study.holdout.weights
    worst = np.argsort(-errors)[:_FEW_OUTLIERS]
    if study.info.labels or len(errors) < 30 or 2 * errors[worst].sum() <= errors.sum():
        return ""
    return fill(
        "Rows {rows} alone hold {share} of the {name} model's error: check them.",
        "{name} モデルの誤差の {share} は {rows} 行目だけで生じています。値を確認してください。",
        rows=", ".join(map(str, study.info.numbers[worst])),
        share=percent(errors[worst].sum() / errors.sum(), 0),
        name=finding.name,
    )


def basis(study: Study) -> Phrase:
    """What was done, and how far to trust it."""
    tested, halves = len(study.info.numbers), study.resampling == "halves"
    done = fill(
        "Each model was trained on {count} {draws} of {rows} rows, and scored on {tested} others.",
        "各モデルを {rows} 行からの{draws} {count} 組で学習し、別の {tested} 行で評価しました。",
        count=str(study.resamples),
        draws=Phrase("random halves", "無作為な半数標本")
        if halves
        else Phrase("bootstrap resamples", "ブートストラップ標本"),
        rows=f"{study.training_rows:,}",
        tested=f"{tested:,}",
    )
    caveat = Phrase(
        "A resample holds fewer distinct rows, so these errors run above the finished model's.",
        "再標本は元の行の一部しか含まないため、誤差は全行で学習した場合より大きめに出ます。",
    )
    few = Phrase(
        "With so few test rows, only large differences can be seen.",
        "テスト行が少ないため、大きな差しか検出できません。",
    )
    outliers = (_outliers(study, finding) for finding in study.findings)
    return joined([done, caveat, few if tested < _FEW_TEST_ROWS else "", *outliers])
