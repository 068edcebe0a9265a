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
        en = "The baseline has the lowest loss, but it cannot tell one row from another. So "
        en += "{chosen} is kept, with its predictions shrunk towards the baseline's."
        ja = (
            "損失が最も小さいのはベースラインですが、行どうしを区別できません。そのため {chosen} を"
        )
        ja += "採用し、予測をベースラインに近づけています。"
    elif summary.chosen == "blend":
        en = "{best} has a lower loss than the blend, but by no more than chance or hindsight "
        en += "could give. A blend is the safer choice for new rows, so it is chosen."
        ja = "{best} の損失はブレンドより小さいものの、その差は偶然や事後の選択でも生じる程度です。"
        ja += "新しい行にはブレンドのほうが安定するため、ブレンドを採用しました。"
    elif best.model == "blend":
        en = "The blend has a lower loss, but on all the rows its weights came down to {chosen} "
        en += "alone, or it did worse than letting each fold pick one model."
        ja = "ブレンドの損失のほうが小さいものの、全行で重みを決めると {chosen} だけが残ったか、"
        ja += "分割ごとに 1 つのモデルを選ぶ方法を下回ったため、{chosen} を採用しました。"
    else:
        en = "{best} has a lower loss here, where each fold is calibrated apart. Calibrated on all "
        en += "the held-out rows, as the saved model is, and on the scale that it learns, {chosen} "
        en += "fits better, so it is chosen."
        ja = "分割ごとに較正したこの表では {best} の損失のほうが小さいものの、保存するモデルと"
        ja += "同じく検証行全体で較正し、学習時の尺度で比べると {chosen} が良いため採用しました。"
    return fill(en, ja, best=best.model, chosen=summary.chosen)
