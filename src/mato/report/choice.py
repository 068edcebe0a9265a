"""Why the chosen model is not always the one with the lowest loss."""

from mato.core.notices import Phrase
from mato.evaluation.summary import Training
from mato.report.wording import fill


def why_chosen(summary: Training) -> Phrase:
    """Empty if the leaderboard speaks for itself."""
    best = min(summary.leaderboard, key=lambda entry: (entry.loss, entry.model != summary.chosen))
    if best.model == summary.chosen:
        return Phrase("", "")
    if best.model == "baseline":
        en = "The baseline has the lowest loss, but it cannot tell one row from another, so the "
        en += "best of the real models is kept."
        ja = "損失が最も小さいのはベースラインですが、行どうしを区別できないため、"
        ja += "それ以外で最も良いモデルを採用しました。"
    elif summary.chosen == "blend":
        en = "{best} has a lower loss than the blend, but only in hindsight. When each fold picked "
        en += "its best single model beforehand, the blend did better, so the blend is chosen."
        ja = "{best} の損失はブレンドより小さいものの、結果を見たあとの比較です。分割ごとに最良の"
        ja += "単独モデルを事前に選ぶとブレンドのほうが良かったため、ブレンドを採用しました。"
    elif best.model == "blend":
        en = "The blend has a lower loss, but on all the rows its weights came down to {chosen} "
        en += "alone, or it did no better than letting each fold pick one model."
        ja = "ブレンドの損失のほうが小さいものの、全行で重みを決めると {chosen} だけが残ったか、"
        ja += "分割ごとに 1 つのモデルを選ぶ方法を上回らなかったため、{chosen} を採用しました。"
    else:
        en = "{best} has a lower loss here, where each fold is calibrated apart. Calibrated on all "
        en += "the held-out rows, as the saved model is, and on the scale that it learns, {chosen} "
        en += "fits better, so it is chosen."
        ja = "分割ごとに較正したこの表では {best} の損失のほうが小さいものの、保存するモデルと"
        ja += "同じく検証行全体で較正し、学習時の尺度で比べると {chosen} が良いため採用しました。"
    return fill(en, ja, best=best.model, chosen=summary.chosen)
