"""A glossary of what people mean by common control names. It only orders the shortlist, and never decides."""

from tabyard.features.intent.parse.words import content_of, meaning

_TEXT = """
    about: learn who runs the site, company background
    account, profile: my user details and personal settings
    accessibility: help for screen readers and disabled users
    add, create, new: make or start another record
    advertise: buy ads, become a sponsor, promote my business
    archive: older or past posts and issues
    back, previous: return to the earlier or preceding page or chapter
    bookmark, favorite, later: keep or remember this for later
    cancel: never mind, abort, back out, keep it as it is
    career: work here, open positions, vacancies, hiring
    cart: what I am buying, my shopping items
    close: get rid of or hide this message or window
    comment, reply, discussion: respond, answer, join the conversation, readers' opinions
    confirm, ok, yes: go ahead, approve, I am sure
    contact, feedback: get in touch, reach or message the staff
    delete: get rid of it, throw it away
    donate, contribute: give money, support financially
    download, install: get a copy of the file, app or software
    edit: correct, fix, rewrite or update it
    export: get the data out as a file
    faq, help, support: get assistance, common questions, I have a problem
    follow, subscribe, newsletter: get updates and emails, join the mailing list
    forgot, trouble, recover: lost password, cannot get into my account
    history, revision: earlier versions, past changes, who edited it
    home: main or front page, back to the start
    language: translate, read in another tongue
    like, upvote: show approval, recommend it
    login: get into my account, authenticate
    logout: end my session, leave my account
    menu: open the navigation
    more: see the rest, expand, show further items
    next: the following page or chapter, advance, move on
    press, media: for journalists and reporters, news enquiries
    pricing, price, plan: how much it costs, fees
    print, printable: make a paper copy
    privacy, cookie: how my personal data is used
    random, surprise: pick something by chance
    report, flag: tell the moderators about abuse or spam
    reset, clear: wipe what I entered, start over, undo my changes
    rss, feed: syndication for a news reader
    save, submit, apply: store, keep or send my changes, finish the form
    search: look something up, run the query
    settings: configure, options
    share: post or send this to others on social media
    shop, store: buy merchandise and products
    signup: become a member, make an account
    sitemap: overview or index of all pages
    term, legal, license: conditions, rules, the user agreement
    top: jump to the beginning of the page
    trial, demo, try: test the product for free
    twitter: tweet
    upload, attach: add a file from my computer
    video, watch, play: see a clip
"""

_GLOSSES = {
    meaning(word): gloss.strip()
    for names, gloss in (line.split(":") for line in _TEXT.strip().splitlines())
    for word in content_of(names)
}
_MAX_NAME_WORDS = 3


def glosses_of(name: str) -> list[str]:
    """The descriptions of what a control with this name is for."""
    words = content_of(name) if len(name) < 40 else ()
    known = [_GLOSSES.get(meaning(word)) for word in words if len(words) <= _MAX_NAME_WORDS]
    glosses = list(dict.fromkeys(filter(None, known)))
    if name.lower().startswith("by "):
        glosses.append("the author or writer")
    return glosses
