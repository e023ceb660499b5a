"""Tells the links that a crawl must not follow: those to files, and those that may change something."""

import re
from urllib.parse import unquote_plus, urlsplit

_FILE_ENDINGS = frozenset(
    "7z aac apk avi avif bin bmp bz2 deb dmg doc docx eot epub exe flac gif gz ico iso jar jpeg jpg m4a mkv mov mp3 "
    "mp4 msi odp ods odt ogg otf pdf pkg png ppt pptx rar rpm svg tar tgz tif tiff ttf wasm wav webm webp whl woff "
    "woff2 xls xlsx xz zip zst".split()
)
_LOG_OUT = re.compile(
    r"(log|sign) ?(me )?(out|off)\b|\b(end|close|kill) session|abmeld|ausloggen|d[ée]connex|d[ée]connect|"
    r"cerrar sesi|desconect|disconnett|uitloggen|afmelden|logga ut|logg ut|log ud|wyloguj|odhl[áa]sit|"
    r"выйти|выход|ログアウト|サインアウト|退出|注销|登出|로그아웃|削除|删除|刪除|삭제"
)
_VERBS = frozenset(
    "accept activate approve ban block buy cancel checkout clear close confirm deactivate decline del delete destroy "
    "disable discard disconnect dismiss drop empty enable erase exit flush follow impersonate kill leave lock mark "
    "merge pay publish purge quit reboot refund reject remove resend reset restart restore revert revoke rollback "
    "send shutdown stop subscribe suspend terminate toggle trash unfollow uninstall unlink unlock unpublish "
    "unsubscribe upvote downvote vote wipe withdraw "
    "löschen loeschen entfernen kündigen stornieren supprimer annuler résilier eliminar borrar cancelar salir sair "
    "excluir apagar elimina cancella esci verwijderen usuń удалить".split()
)
# A verb that is joined to its object, as in deleteuser.php.
_JOINED_VERB = re.compile(r"(delete|remove|destroy|revoke|purge)(?![dsr]$)\w+")
# "Archive" alone is a blog's list of old posts. Next to a record's number it is a command.
_COMMAND_IN_URL = re.compile(r"\d/(un)?archive\b|=(un)?archive\b|\badd.?to.?(cart|basket)", re.IGNORECASE)
# Only a request that changes something needs a token against forgery.
_FORGERY_TOKEN = re.compile(r"[?&][\w-]*(csrf|xsrf|nonce|sesskey|authenticity)[\w-]*=", re.IGNORECASE)
_MAX_COMMAND_WORDS = 3


def is_file(url: str) -> bool:
    _, dot, ending = urlsplit(url).path.rpartition(".")
    return bool(dot) and ending.lower() in _FILE_ENDINGS


def is_command(text: str) -> bool:
    """Whether a link's label, or one part of its URL, reads as a command such as "Log out" or "deleteUser"."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    if _LOG_OUT.search(" ".join(words)):
        return True
    # A longer text is a title, unless it begins with the verb.
    candidates = words if len(words) <= _MAX_COMMAND_WORDS else words[:1]
    return any(word in _VERBS or _JOINED_VERB.fullmatch(word) for word in candidates)


def has_command(url_part: str) -> bool:
    """Whether a URL's path or query suggests that loading it changes something."""
    if _FORGERY_TOKEN.search(url_part) or _COMMAND_IN_URL.search(url_part):
        return True
    return any(map(is_command, re.split(r"[/?&=#;.]", unquote_plus(url_part))))
