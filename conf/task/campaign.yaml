name: campaign
