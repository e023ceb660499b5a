"""Tells from the name of a field, column, variable or URL parameter whether its value is sensitive."""

import re
import unicodedata
from enum import StrEnum
from functools import cache, lru_cache


class SensitiveKind(StrEnum):
    """What a sensitive value is. A saved flow names its variable after this."""

    PASSWORD = "password"
    CARD_NUMBER = "card_number"
    CARD_CODE = "card_code"
    CARD_EXPIRY = "card_expiry"
    ONE_TIME_CODE = "one_time_code"
    PIN = "pin"
    RECOVERY_CODE = "recovery_code"
    KEY = "token"


AUTOCOMPLETE = {
    "current-password": SensitiveKind.PASSWORD,
    "new-password": SensitiveKind.PASSWORD,
    "cc-number": SensitiveKind.CARD_NUMBER,
    "cc-csc": SensitiveKind.CARD_CODE,
    "cc-exp": SensitiveKind.CARD_EXPIRY,
    "cc-exp-month": SensitiveKind.CARD_EXPIRY,
    "cc-exp-year": SensitiveKind.CARD_EXPIRY,
    "one-time-code": SensitiveKind.ONE_TIME_CODE,
}
# How an English instruction calls a password.
PASSWORD_WORDS = r"pass ?(?:word|phrase|code)|passwd|pwd|pw"

_MAX_NAME = 200
_CARD = r"(?:(?:credit|debit|bank|payment) ?)?card|cc"
_OF = r"(?:d[aeiou] |de la |della |d )?"
_CODE = r"cod(?:e|igo|ice)|kode?"
_EXPIRY = (
    r"exp(?:iry|iration|ire[sd]?)?|(?:valid|good) (?:thru|through|until)|gultig bis|ablauf(?:datum)?|caducidad"
    r"|vencimiento|son kullanma tarihi"
    r"|expiracion|scadenza|validade|validite|vervaldatum|waznosci|срок деиствия|有効期限|有效期|유효 ?기간"
)
_DATE = (
    r"date|day|month|year|mo|yr|mm|yy|yyyy|jj|aa|monat|jahr|mois|annee|mes|ano|mese|anno|fecha|data|on|d|de|di|月|年"
)
_DATE_PART = r"month|year|mm|yy|yyyy|monat|jahr|mois|annee|mes|ano|mese|anno|月|年"

# For each kind: whole words, as `words_in` writes them, and text that may stand inside a word, as it does in compounds
# and in scripts without spaces. The first kind that fits counts.
_VOCABULARY = {
    SensitiveKind.ONE_TIME_CODE: (
        r"[th]?otp|2 ?fa|mfa|two (?:factor|step)|one ?time ?(?:code|pass\w*|pin)|(?:m|sms |push |photo )tan|^tan$"
        r"|(?:verification|verify|authenticat\w+|auth|authori[sz]ation|sms|login|log in|sign ?in|access|activation"
        r"|reset|digit|temporary|magic) ?code"
        rf"|(?:{_CODE}) (?:\w+ ){{0,4}}(?:sent|texted|e?mail(?:ed)?|received|authenticator|sms)|ma xac (?:minh|thuc)"
        r"|رمز التحقق"
        rf"|(?:{_CODE}) {_OF}(?:verifica\w*|autentica\w+|authentification|connexion|acces+o?|weryfikacyjny)"
        r"|code a usage unique|dogrulama kodu|код (?:подтверждения|из смс|из sms)|одноразовыи (?:код|пароль)",
        r"(?:bestatigungs|verifizierungs|einmal|anmelde|verificatie|zugangs|aktivierungs)code|einmalpasswort|engangskod"
        r"|验证码|校验码|驗證碼|动态码|認証コード|確認コード|認証番号|ワンタイム|인증 ?(?:번호|코드)",
    ),
    SensitiveKind.RECOVERY_CODE: (
        r"(?:recovery|backup|scratch|emergency) ?(?:codes?|key|phrase)|seed (?:phrase|words)|mnemonic|word phrase"
        rf"|(?:{_CODE}) {_OF}(?:secours|recupera\w+|recupero|respaldo)|резервныи код|код восстановления",
        r"wiederherstellungs(?:code|schlussel)|herstelcode"
        r"|恢复码|助记词|リカバリー?コード|バックアップコード|복구 ?코드",
    ),
    SensitiveKind.PASSWORD: (
        rf"(?:{PASSWORD_WORDS})|^(?:(?:user|login|new|old|confirm) )?pass(?: \d)?$|mot de passe|contrasena|senha"
        r"|palavra passe|haslo|heslo|jelszo|sifre|parola$|salasana|adgangskode|kata sandi|mat khau"
        r"|memorable word|пароль",
        r"passwor[dt](?!less)|kennwort|wachtwoord|losenord|passord"
        r"|密码|密碼|パスワード|비밀번호|كلمة (?:المرور|السر)|पासवर्ड",
    ),
    SensitiveKind.CARD_CODE: (
        rf"(?:{_CARD})? ?(?:cv[cvn]|csc|ccv)|security (?:code|number)$|security code|(?:{_CARD}) ?(?:code|verification)"
        rf"|cryptogramme|(?:{_CODE}) {_OF}(?:securite|seguridad|seguranca|sicurezza)|код безопасности"
        r"|digits on (?:the )?back|card id cid|verification value",
        r"(?:pruf|kontroll)(?:nummer|ziffer)|sicherheitscode|beveiligingscode"
        r"|セキュリティー?コード|安全码|安全碼|보안 ?코드",
    ),
    SensitiveKind.CARD_NUMBER: (
        rf"(?:{_CARD}) ?(?:number|num|no|nr)|^(?:(?:credit|debit|payment|credit or debit) ?card|pan)$"
        rf"|(?:numero|n|no) {_OF}(?:carte|tarjeta|carta|cartao)|primary account number|card (?:information|details)"
        r"|(?:numer|cislo) karty|kart numarasi|kartyaszam|kortin numero|nomor kartu|so the"
        r"|номер карты|رقم البطاقة",
        r"kartennummer|kaartnummer|kortnummer|creditcardnum|カード番号|卡号|卡號|카드 ?번호",
    ),
    SensitiveKind.CARD_EXPIRY: (
        # Much else expires, so the name must say nothing more, or name a card.
        rf"^(?!exp$)(?:(?:{_DATE}) )*(?:{_EXPIRY})(?: ?(?:{_DATE}))*$|(?:{_CARD}) ?(?:{_EXPIRY}|month|year)"
        rf"|(?:{_EXPIRY}) (?:\w+ ){{0,3}}(?:card|carte|tarjeta|carta|cartao)|^mm ?(?:yy|jj|aa)$|exp ?(?:month|year)",
        r"(?!)",
    ),
    SensitiveKind.PIN: (
        r"pin(?: (?:number|code|again|\d))?$|puk|^pin (?:\d|digit)|(?:your|digit) pin"
        r"|code (?:secret|confidentiel)|nip$|пин",
        r"geheimzahl|暗証番号",
    ),
    SensitiveKind.KEY: (
        r"(?:api|access|secret|private|licen[sc]e|auth|app|application|signing|encryption|master|subscription"
        r"|activation|account|consumer|ssh|restricted|shared|product|wi ?fi|json|stream) ?key"
        r"|(?:access|auth|api|refresh|id|reset|session|bearer)?token|jwt|bearer"
        r"|(?:client|app|api)?secret(?: \d)?$|(?:client|shared|signing|webhook) secret|secret (?:value|answer)"
        r"|security answer|connection string|jeton"
        rf"|(?:cle|clave|chave|chiave) {_OF}(?:api|secre\w+|segreta|priv\w+|acces+o?|licen\w+)|токен|api ключ|ключ api",
        r"(?:api|zugriffs|zugangs|lizenz|geheimer|privater) ?schlussel|api ?sleutel"
        r"|密钥|金鑰|令牌|api ?キー|シークレット|トークン|api ?키",
    ),
}
# These are about a secret, or only sound like one.
_HARMLESS = re.compile(
    r"\b(?:password|token|key|secret|pin|code|otp|mfa|2 fa) "
    r"(?:name|hint|label|type|id|symbol|description|length|policy|limit|count|amount|address|url|method"
    r"|supply|decimals|ticker|min(?:imum)?|max(?:imum)?|expir\w+)\b"
    r"|\b(?:name|description) (?:of|for) |\b(?:page|next|continuation|pagination|sync|cursor|design) token"
    r"|\b(?:loyalty|library|member\w*|id|identity|business|student|rewards?) card|\bmap pin"
)


@cache
def _patterns() -> dict[SensitiveKind, re.Pattern[str]]:
    """Compiled on first use, since that is slow enough to delay every start."""
    return {kind: re.compile(rf"\b(?:{words})\b|{inside}") for kind, (words, inside) in _VOCABULARY.items()}


def words_in(name: str) -> str:
    """A name as words in lower case and without accents: "ccExp_Year2" gives "cc exp year 2"."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z]{2}|\d)", " ", name[:_MAX_NAME])
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", parted.casefold()))
    bare = unicodedata.normalize("NFC", bare).replace("ł", "l").replace("ı", "i")
    return " ".join(re.sub(r"[\x00-/:-@\[-`{-¿’•]", " ", re.sub(r"(?<=card) ?#", " number", bare)).split())


def is_date_part(name: str) -> bool:
    """Whether it says no more than "Month" or "YY" does."""
    return re.fullmatch(_DATE_PART, words_in(name)) is not None


@lru_cache(maxsize=1024)
def kind_of_name(name: str) -> SensitiveKind | None:
    # "Expiry (MM/YY)" and "PIN (optional)" are read with and without the part in brackets.
    for words in dict.fromkeys([words_in(name), words_in(name.partition("(")[0])]):
        if _HARMLESS.search(words):
            return None
        if kind := next((kind for kind, pattern in _patterns().items() if pattern.search(words)), None):
            return kind
    return None
