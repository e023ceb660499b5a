from django.contrib import admin

from .models import Order, Shipment, Tag


@admin.register(Order)
class OrderAdmin(admin.ModelAdmin):
    list_display = ("reference", "customer", "email", "status", "total", "urgent")
    list_filter = ("status",)
    list_per_page = 100
    ordering = ("-id",)
    search_fields = ("reference", "customer", "email")


@admin.register(Shipment)
class ShipmentAdmin(admin.ModelAdmin):
    list_display = ("order", "ships_at", "label")
    autocomplete_fields = ("order",)
    filter_horizontal = ("tags",)


# Registered so that the shipment form offers its "add another" popup.
admin.site.register(Tag)
