"""An expenses desk, run by Streamlit in the folder that holds `expenses.db`."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import streamlit as st

CATEGORIES = ["Travel", "Meals", "Lodging", "Equipment", "Training"]
PROJECTS = ["Atlas", "Beacon", "Comet", "Delta"]
PAGE_SIZE = 10


def sql(statement, *parameters):
    with closing(sqlite3.connect("expenses.db")) as connection, connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(statement, parameters)]


def names():
    return [row["name"] for row in sql("select name from people order by name")]


def finish(message):
    st.session_state.message = message
    st.rerun()


def sign_in():
    st.title("Expenses desk")
    with st.form("sign in"):
        login = st.text_input("User"), st.text_input("Password", type="password")
        if st.form_submit_button("Sign in"):
            if login == ("finance", "ledger-2031"):
                st.session_state.is_signed_in = True
                st.rerun()
            st.error("Wrong user or password.")


@st.dialog("Review claim")
def review(claim):
    st.write(f"**Claim {claim['id']}** by {claim['employee']}: {claim['purpose']}, £{claim['amount']:.2f}")
    st.write(f"Receipt: {claim['receipt'] or 'none'}")
    decision = st.radio("Decision", ["Approved", "Rejected"], index=None, horizontal=True)
    note = st.text_area("Note to the employee")
    if st.button("Save decision", type="primary", disabled=not decision):
        sql("update claims set status = ?, note = ? where id = ?", decision, note.strip(), claim["id"])
        finish(f"Claim {claim['id']} is {decision.lower()}.")


def claims():
    st.title("Claims")
    left, right = st.columns(2)
    status = left.selectbox("Status", ["All", "Submitted", "Approved", "Rejected", "Paid"])
    categories = right.multiselect("Categories", CATEGORIES) or CATEGORIES
    found = sql("select * from claims where ? in ('All', status) order by date desc", status)
    found = [claim for claim in found if claim["category"] in categories]
    page_count = max(1, -(-len(found) // PAGE_SIZE))
    page = st.number_input("Page", 1, page_count, width=160)
    st.caption(f"{len(found)} claims, page {page} of {page_count}")
    for claim in found[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]:
        cells = st.columns([3, 3, 2, 2, 2], vertical_alignment="center")
        cells[0].write(f"**{claim['id']}** {claim['employee']}")
        cells[1].write(f"{claim['date']} {claim['category']}")
        cells[2].write(f"£{claim['amount']:.2f}")
        cells[3].write(claim["status"])
        if claim["status"] == "Submitted" and cells[4].button("Review", key=f"review {claim['id']}"):
            review(claim)


def new_claim():
    st.title("New claim")
    with st.form("claim", clear_on_submit=True):
        left, right = st.columns(2)
        employee = left.selectbox("Employee", names(), index=None)
        category = right.selectbox("Category", CATEGORIES, index=None)
        date = left.date_input("Date of expense", None, "2030-01-01", "2031-12-31")
        amount = right.number_input("Amount (£)", min_value=0.0)
        purpose = st.text_input("Purpose").strip()
        projects = st.multiselect("Projects", PROJECTS)
        receipt = st.file_uploader("Receipt")
        if st.form_submit_button("Submit claim"):
            if not (employee and category and date and amount and purpose):
                st.error("Employee, category, date, amount and purpose are required.")
                return
            values = employee, category, str(date), amount, purpose, ",".join(sorted(projects))
            sql(
                "insert into claims values (null, ?, ?, ?, ?, ?, ?, ?, 'Submitted', '')",
                *values,
                receipt.name if receipt else "",
            )
            st.success("The claim is submitted.")


def people():
    st.title("People")
    search = st.text_input("Search by name").casefold()
    for person in sql("select * from people order by name"):
        name = person["name"]
        if search in name.casefold():
            with st.expander(f"{name}, {person['office']}"), st.form(name, border=False):
                approver = st.selectbox("Approver", names(), names().index(person["approver"]))
                card_limit = st.number_input("Card limit (£)", 0, value=person["card_limit"], step=50)
                if st.form_submit_button("Save"):
                    sql("update people set approver = ?, card_limit = ? where name = ?", approver, card_limit, name)
                    finish(f"{name} is saved.")


def budgets():
    st.title("Budgets")
    year = st.segmented_control("Year", [2030, 2031], default=2030) or 2030
    table = pd.DataFrame(sql("select category, amount, frozen from budgets where year = ?", year))
    table["frozen"] = table["frozen"].astype(bool)
    edited = st.data_editor(table, disabled=["category"], hide_index=True, key=f"budgets {year}")
    if st.button("Save budgets"):
        if edited["amount"].isna().any():
            st.error("Each category needs an amount.")
            return
        for row in edited.itertuples():
            values = int(row.amount), int(row.frozen), year, row.category
            sql("update budgets set amount = ?, frozen = ? where year = ? and category = ?", *values)
        finish(f"The budgets of {year} are saved.")


def policy():
    st.title("Policy")
    old = {row["name"]: json.loads(row["value"]) for row in sql("select * from policy")}
    limits, approval, reminders = st.tabs(["Limits", "Approval", "Reminders"])
    days = ["Monday", "Wednesday", "Friday"]
    new = {
        "meal_limit": limits.slider("Daily meal limit (£)", 10, 100, old["meal_limit"], step=5),
        "mileage": limits.number_input("Pence per mile", 0, 100, old["mileage"]),
        "second_approval": approval.multiselect("Need a second approval", CATEGORIES, old["second_approval"]),
        "self_approval": approval.toggle("Managers may approve their own claims", old["self_approval"]),
        "reminder_day": reminders.radio("Remind approvers on", days, days.index(old["reminder_day"])),
        "copy_finance": reminders.checkbox("Send a copy to finance", old["copy_finance"]),
    }
    if st.button("Save policy", type="primary"):
        confirm_policy({name: value for name, value in new.items() if value != old[name]})


@st.dialog("Change the policy?")
def confirm_policy(changes):
    st.write(f"Settings that will change for all staff: {len(changes)}")
    if st.button("Confirm"):
        for name, value in changes.items():
            sql("update policy set value = ? where name = ?", json.dumps(value), name)
        finish("The policy is saved.")


st.set_page_config("Expenses desk", layout="wide")
if message := st.session_state.pop("message", None):
    st.toast(message)
pages = [
    st.Page(page, title=page.__name__.replace("_", " ").capitalize())
    for page in (claims, new_claim, people, budgets, policy)
]
chosen = st.navigation(pages)
if st.session_state.get("is_signed_in"):
    chosen.run()
else:
    sign_in()
