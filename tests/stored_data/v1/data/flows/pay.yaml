version: 1
name: pay
description: Send the pay form
variables:
  name: {description: Name, example: Zoe}
  amount: {type: number, description: Amount, example: '42.5'}
steps:
  - do: open
    value: http://shop.test/pay
    expect: {url: /pay}
  - do: fill
    element: {role: textbox, name: Name}
    value: '{{name}}'
  - do: fill
    element: {role: textbox, name: Amount}
    value: '{{amount}}'
  - do: click
    element: {role: button, name: Send}
    expect: {url: /sent, text: Thank you.}
