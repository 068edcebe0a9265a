"""Whether some text is Japanese or Western European, rather than mojibake."""

import re
from collections import Counter

# Kanji that are common in tables: in names of columns, people and places.
_COMMON_KANJI = frozenset(
    "一二三四五六七八九十百千万円年月日時分秒週曜期間前後今昨翌初終始開閉回度数量額値率比差計合総平均"
    "最高低大中小多少長短上下左右内外入出有無可否不未非済新旧正負増減全各他別性男女人名氏姓齢歳才生死"
    "住所都道府県市区町村郡地域国東西南北京阪神奈川千葉埼玉愛知福岡島山田本木林森井野原藤佐鈴橋伊渡辺"
    "加吉松清水池石宮崎沢谷口青岩手秋形城茨群馬潟富静重滋賀兵庫和歌鳥取根広徳香熊鹿児沖縄海横浜古屋札"
    "幌仙台関近州太郎子美花会社員客顧様者担当部課店舗支営業務職種類型品商製産番号記録登契約解継続退更"
    "変売買購販注文受発送配納在価格単金料費税込抜利益収給与賃残払請求貸借預資予算実績目標結果成功失敗"
    "判定評点得位順級等階層状態況容備考説明詳細理由項件題問答質要望意見満足電話連絡先郵便信通報情用使"
    "方法式区画面積体身温気湿圧風速雨降雪天候晴曇照力機器車駅距離歩築建物家族世帯親婚既配偶学校教科歴"
    "試験英語算査検診断病院患薬血症治療健康保険勤休働労残事工場作動行来訪応対反申募告紹介経過験識対象"
    "銀座現常特優良悪安完了止停中基準元次第系属性自公共民農食飲酒肉魚米茶色赤白黒緑黄春夏冬朝昼夜午曜"
    "個枚冊台室表示案企管運転交線路航空港旅泊宿割引返換仕切付属組織団役代任政選挙投票感想好活味音楽"
    "映像写真図書読言字号版権限制御装置設材原不良故障修異確認承許益損純粗億兆周囲幅深厚強弱起寝着到"
    "主副参照索抽選規模施策効能指導相談問苦閲覧視聴再接触頻累延毎半末初首尾頭心調節整処"
)
_KANJI = re.compile(r"[\u3400-\u9fff\ue000-\ufaff]")  # with those that users define
_STRAY = re.compile(r"[\x80-\x9f\uf8f0-\uf8f3]")  # what cp932 makes of bytes that it has no use for
_FULL_WIDTH = re.compile(r"[^\0-\x7f｡-ﾟ]+")
# Western accents and signs come out as a lone character, or a few kana, within a Latin word.
_WITHIN_LATIN = re.compile(
    r"(?<=[A-Za-z])[^\0-\x7f](?![^\0-\x7f])|(?<![^\0-\x7f])([^\0-\x7f]|[｡-ﾟ]{2})(?=[a-z])"
    r"|(?<=[a-z])[｡-ﾟ]{2}(?![｡-ﾟ])"
)
# Half-width kana, with its marks and small letters only after those that can take them.
_SYLLABLE = "(?:[ｳｶ-ﾄﾊ-ﾎ]ﾞ|[ﾊ-ﾎ]ﾟ|[ｦｱ-ﾝ])(?:(?<=[ｷｼﾁﾆﾋﾐﾘﾃﾌﾞﾟ])[ｬｭｮ]|(?<=[ｳｸｼﾁﾂﾃﾄﾌﾞ])[ｧ-ｫ])?ｰ?ｯ?"
_KANA_WORD = re.compile(f"(?:{_SYLLABLE})++")
# Chinese and Korean bytes are often valid EUC-JP, and one in five of those kanji is a common one.
_LEAST_COMMON_SHARE = 0.5
_LEAST_USUAL_SHARE = 0.7  # in cp932; the rest may be rare kanji in people's names
_KANA_ALONE = 0.7  # many short runs of bytes pass for kana, so common kanji are better evidence


def japanese_share(text: str, is_euc: bool) -> float:
    """The share of the characters that are usual in Japanese; 0 if it is too low to be Japanese.

    >>> [japanese_share(text, False) for text in ("氏名,ﾌﾘｶﾞﾅ", "O達rien", "｣348")]
    [1.0, 0.0, 0.0]
    """
    if _STRAY.search(text):
        return 0.0
    text = _WITHIN_LATIN.sub("", text)
    words = set(re.findall("[ｦ-ﾟ]+", text)) - {"ｰ"}
    kana = "".join(filter(_KANA_WORD.fullmatch, words))
    garbled = len("".join(words)) - len(kana) + len(set(re.findall("[｡｢｣､]", text)))
    if garbled * 10 <= len(kana):  # a few slips of typing
        garbled = 0
    if _FULL_WIDTH.search(text):
        share = _usual_share(text, is_euc, garbled)
        # The header counts for half, so that rare names beneath it cannot outvote it.
        header = _usual_share(text.partition("\n")[0], is_euc, garbled)
        share = max(share, (share + header) / 2 - 0.1)
        return share if share > (_LEAST_COMMON_SHARE if is_euc else _LEAST_USUAL_SHARE) else 0.0
    is_varied = len(set(kana)) < 5 or min(kana) < "ﾀ"  # Cyrillic capitals give the later kana alone
    is_kana = not garbled and is_varied and any(len(word) > 1 for word in words)
    return (1.0 if is_euc else _KANA_ALONE) * is_kana


def _usual_share(text: str, is_euc: bool, garbled: int) -> float:
    counts = Counter("".join(set(_FULL_WIDTH.findall(text))))
    usual = sum(count for character, count in counts.items() if _is_usual(character, is_euc))
    return usual / max(1, counts.total() + garbled)


def _is_usual(character: str, is_euc: bool) -> bool:
    if not _KANJI.match(character):
        return not is_euc or bool(re.match(r"[\u2010-\u33ff！-￥×°]", character))
    if is_euc:
        return character in _COMMON_KANJI
    return character.encode("cp932", "replace") < b"\x98\x9f" or character in "髙﨑"  # JIS level 1


# French, Spanish, Portuguese, Italian, German, Swedish, and Danish or Norwegian.
_ALPHABETS = ("àâçéèêëîïôœùûü", "áéíñóúü", "áàâãçéêíóôõú", "àèéìòù", "äöüßé", "åäöé", "åæøé")
_MOST_FOREIGN_SHARE = 0.05  # of the accented words: a long list has a few names from elsewhere
_SIGNS = re.compile(
    r"(?<![^\W\d])[£¥¢§¡±«“„µ½¼¾]|[£¥](?=\d)|¿(?=[A-ZÉ])|(?<=m)³(?!\w)|[ºª](?![a-z])"
    r"|[€°²©®™»”‘’´…–—•·×÷‰\xa0\xad]"
)
# Other alphabets' letters come out as these, in places where no Western language has them.
_MISPLACED = re.compile(
    "[èìòù][aeiouyáí]|^(?!êt)[èìòùêõû].|[ìòù].|[aeo][èøæ]|[øæ][aiou]|õ(?!e)|ñ(?![aeiouáéíóú])"
    "|(?<![cu])ê$|iê"
)


def is_western(text: str) -> bool:
    """Whether its words are spelled as Western European ones are, with signs in their places.

    >>> is_western("Muñoz,£348,20°C"), is_western("Dvoøák"), is_western("MÃ¼nchen")
    (True, False, False)
    """
    if not text or re.search(r"[ÂÃ][\xa0-\xbf€-™]|â€|[^\0-\x7f\xa0]{4}", text):
        return False  # damaged UTF-8, or another script
    words = set(re.findall(r"[a-z\x80-\uffff]+", _SIGNS.sub(" ", text).lower()))
    accented = [word for word in words if not word.isascii()]
    return sum(map(_is_foreign, accented)) <= _MOST_FOREIGN_SHARE * len(accented)


def _is_foreign(word: str) -> bool:
    accents = re.sub("[a-z]", "", word)
    has_alphabet = any(set(accents) <= set(alphabet) for alphabet in _ALPHABETS)
    return not has_alphabet or len(accents) == len(word) > 2 or bool(_MISPLACED.search(word))
