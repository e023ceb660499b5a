"""The English that the resolver knows. Every list is written in plain words, and compared after stemming."""


def _groups(text: str) -> list[list[str]]:
    return [[word.strip() for word in line.split(",")] for line in text.strip().splitlines()]


# Several words with one meaning. They are joined first, so that "sign out" shares nothing with "sign in".
PHRASES = _groups(
    """
    login, log in, log on, logon, sign in, signin, sign on, log into, sign into, log in to, sign in to, log me in
    logout, log out, log off, logoff, sign out, signout, sign off, log me out, sign me out
    signup, sign up, sign me up, create an account, create account, create a new account, create a free account
    optin, opt in
    optout, opt out
    zoomin, zoom in
    zoomout, zoom out
    checkout, check out
    checkin, check in
    turnon, turn on, switch on
    turnoff, turn off, switch off
    moveup, move up, vote up, upvote, thumbs up
    movedown, move down, vote down, downvote, thumbs down
    email, e mail
    username, user name, user id, login name
    firstname, first name, given name, forename
    lastname, last name, family name, surname
    postcode, post code, postal code, zip code, zipcode, zip
    homepage, home page, front page, start page
    dropdown, drop down
    checkbox, check box, tick box, tickbox
    textbox, text box, text field, text input, input field, input box, textfield
    textarea, text area
    radio, radio button
    combobox, combo box
    listbox, list box, scroll list, scrolling list
    navigation, nav bar, navbar, navigation bar, navigation menu, nav menu, menu bar, nav
    sidebar, side bar, side panel
    popup, pop up
    toc, table of contents
    menuitem, menu item, menu entry, menu option
    beside, next to
    penultimate, next to last, second to last, second last, last but one
    closeaccount, close account, close my account, close the account, close your account
    delete, get rid of, throw away
    faq, frequently asked questions
    ad, advert, advertisement
    """
)

# Each line's words may stand for each other. Words that only sometimes do are left to the shortlist.
SYNONYMS = _groups(
    """
    signup, register, registration, join
    delete, remove, erase, trash, bin
    edit, change, modify
    add, create, new
    close, dismiss
    accept, agree, allow
    decline, reject, deny, refuse
    ok, okay
    next, forward
    previous, prev
    continue, proceed
    search, find
    settings, preferences
    home, homepage
    cart, basket
    buy, purchase
    phone, telephone, mobile
    photo, picture, image
    job, career
    donate, donation
    subscribe, subscription
    advertise, advertising
    info, information
    doc, documentation
    qty, quantity
    refresh, reload
    show, view, see
    tech, technology
    """
)

# What a sign on a button stands for.
SIGNS = {
    **dict.fromkeys("x×✕✖✗╳", "close"),
    **dict.fromkeys("›»→>❯", "next"),
    **dict.fromkeys("‹«←<❮", "previous"),
    **dict.fromkeys("☰≡", "menu"),
    "+": "plus",
    "-": "minus",
    "−": "minus",
}

FILLERS = """
    the a an any this that these those my our your its their his her it them me i we you please kindly just now s
    one ones which is are be and
    labeled labelled named called titled entitled captioned say says saying said reads reading here there
    placed made written posted dated linked located shown listed displayed
    """.split()
# Each begins a part of the phrase that says where the element is, or what it is for.
PREPOSITIONS = """
    for of in on at to into inside within under underneath below beneath above beside near from by with whose where
    about regarding containing contains having has belonging corresponding associated as
    """.split()
# What follows these may be the element's own name, as in "the link to Orders". After the others it is a place.
NAMING = "for to with about on regarding containing contains".split()
# These too may follow a noun such as "article", and then give only a part of its name.
TOPIC_MARKERS = "about on regarding".split()

_TEXT = "textbox combobox number date time month week datetime color"
_PRESSED = "button clickable link menuitem tab"
LINKED_THINGS = """
    article story post headline piece page section category tag result site website channel topic chapter profile
    record folder file
    """
# The roles that each word may mean, those in the first string most of all.
ROLE_WORDS = {
    "button": ("button", "clickable link menuitem tab draggable"),
    "link hyperlink anchor": ("link", "clickable button menuitem tab"),
    "control element widget": ("", f"{_PRESSED} {_TEXT} option treeitem checkbox switch radio select slider"),
    "icon arrow logo item entry thing": (
        "",
        f"{_PRESSED} option treeitem checkbox switch radio",
    ),
    "field input": (_TEXT, "select file slider checkbox radio"),
    "textbox textarea editor": ("textbox", _TEXT),
    "box": (f"{_TEXT} checkbox", "select switch"),
    "bar": ("textbox combobox", ""),
    "checkbox": ("checkbox", "switch"),
    "switch toggle": ("switch", "checkbox button"),
    "radio": ("radio", ""),
    "dropdown select combobox picker selector": ("select combobox", "button clickable date time color"),
    "list listbox menu": ("select combobox", "button clickable link menuitem"),
    "menuitem": ("menuitem", "link button clickable"),
    "tab": ("tab", "link button clickable"),
    "option choice setting": ("option radio", f"checkbox switch select {_PRESSED}"),
    "slider": ("slider", ""),
    "spinner stepper": ("number textbox", ""),
    "date": ("date datetime", ""),
    "time": ("time", ""),
    "text": ("textbox", ""),
    "filter": ("", "link button checkbox select radio clickable"),
    LINKED_THINGS: ("", "link clickable tab button menuitem treeitem"),
}

# The roles, tags and class words of the boxes that each word may mean.
PLACES = {
    "header masthead banner": "header masthead banner",
    "footer": "footer",
    "top upper": "header masthead navigation top",
    "bottom": "footer bottom",
    "navigation menu": "navigation nav navbar menu",
    "sidebar": "aside sidebar",
    "dialog modal popup window prompt": "dialog modal popup",
    "form": "form",
    "table grid": "table",
    "main content body": "main article navigation",
    "breadcrumb": "breadcrumb breadcrumbs",
    "toolbar": "toolbar",
    "toc": "toc contents",
    "pagination pager": "pagination pager paginator",
    "frame iframe": "frame",
}
# Nouns for a stretch of a page, which say nothing of which one.
CONTAINERS = "row line card section area panel block list page item entry record heading column part site box".split()

ORDINALS = {
    word: number
    for number, word in enumerate("first second third fourth fifth sixth seventh eighth ninth tenth".split(), 1)
} | {"last": -1, "final": -1, "topmost": 1, "penultimate": -2}
QUANTIFIERS = "both all each every".split()

# A name with one of these means something else than the same name without it.
REVERSING = """
    no not don dont never without cancel stop off out undo disable block deny decline reject refuse hide clear reset
    optout logout turnoff deactivate leave end terminate forgot skip report mute pause suspend revert
    confirm repeat
    """.split()
OPPOSITES = "login/logout login/signup accept/decline optin/optout enable/disable turnon/turnoff add/delete".split()
REVERSING_PREFIXES = ("un", "dis", "non", "de", "in")
DESTRUCTIVE = """
    delete remove discard archive revoke erase trash bin destroy purge wipe drop terminate deactivate unsubscribe logout
    reset clear ban unpublish closeaccount
    """.split()
NEGATIONS = "no not non never without dont".split()
DIRECTIONS = "to from into above below over under before after".split()
# A command may begin with one of these and still be meant by its other words.
HARMLESS_STARTS = """
    accept add agree allow choose enable get go i im include keep my open read receive remember see select send show
    sign signup subscribe toggle turnon use view yes
    """.split()
# A name's ending that nobody says.
IDLE = "changes now".split()
# An instruction with one of these may not mean what its other words say.
HEDGES = r"if|unless|only|except|never|whether|otherwise|but|actually|don['’]?t|do not|until"
