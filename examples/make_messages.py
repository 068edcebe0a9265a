"""Write the synthetic Japanese enquiries in this folder, in cp932 as Excel would save them."""

from pathlib import Path

import numpy as np
import polars as pl

TOPICS = {
    "請求": (
        ["先月の請求額", "引き落としの日", "領収書", "カードの支払い"],
        ["が違っています", "を確認したいです", "が二重になっています"],
    ),
    "配送": (
        ["注文した商品", "荷物", "配達の時間", "お届け先"],
        ["がまだ届きません", "を変更したいです", "を確認したいです"],
    ),
    "解約": (
        ["定期便", "会員登録", "今の契約", "有料プラン"],
        ["を解約したいです", "をやめたいです", "の解約を検討しています"],
    ),
    "不具合": (
        ["アプリ", "ログイン画面", "注文のページ", "パスワードの再設定"],
        ["が動きません", "でエラーが出ます", "が開けません"],
    ),
}
OPENINGS = [
    "",
    "お世話になっております。",
    "すみません、",
    "至急お願いします。",
    "昨日から、",
    "３日前の件ですが、",
]
CLOSINGS = [
    "。",
    "。よろしくお願いします。",
    "。どうすればよいですか？",
    "。ご連絡ください。",
    "！",
]


def messages(count: int, seed: int, first: int = 1) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    topics = rng.choice(list(TOPICS), count, p=[0.35, 0.3, 0.15, 0.2])

    def write(topic: str) -> str:
        # Some people start on one matter and end on another.
        subject, wish = (
            TOPICS[topic if rng.random() < 0.88 else rng.choice(list(TOPICS))][k] for k in (0, 1)
        )
        return "".join(rng.choice(part) for part in (OPENINGS, subject, wish, CLOSINGS))

    return pl.DataFrame(
        {
            "受付番号": [f"Q{number:04}" for number in range(first, first + count)],
            "窓口": rng.choice(["メール", "チャット", "電話"], count),
            "本文": list(map(write, topics)),
            "担当": topics,
        }
    )


if __name__ == "__main__":
    tables = {
        "messages": messages(500, seed=1),
        "new_messages": messages(30, seed=2, first=501).drop("担当"),
    }
    for name, table in tables.items():
        Path(__file__).with_name(f"{name}.csv").write_bytes(table.write_csv().encode("cp932"))
